/* The records of a perf.data file, in file order and decompressed, in memory of a fixed size.
 * One thread. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "format/perf_data.h"

enum input_end { INPUT_WHOLE, INPUT_CUT, INPUT_DAMAGED, INPUT_UNREADABLE };

struct perf_input;

/* `skims` says that the contents of most records will not be read. */
struct perf_input *perf_input_open(int file, struct perf_section records, bool skims);
void perf_input_close(struct perf_input *input);

/* Aligned to 8 bytes and as long as its header says; NULL at the end. It lasts until the next
 * call for which perf_input_will_move() holds. */
const struct perf_event_header *perf_input_next(struct perf_input *input);
bool perf_input_will_move(const struct perf_input *input);

/* Why the records ended, and about where in the file. */
enum input_end perf_input_end(const struct perf_input *input, uint64_t *offset);
