/* The records of a perf.data file, in file order and decompressed, in memory of a fixed size.
 * One thread. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "perfdata/layout.h"

enum input_end { INPUT_WHOLE, INPUT_CUT, INPUT_DAMAGED, INPUT_UNREADABLE };

struct record_stream;

/* `skims` says that the contents of most records will not be read. */
struct record_stream *record_stream_open(int file, struct perf_section records, bool skims);
void record_stream_close(struct record_stream *input);

/* Aligned to 8 bytes and as long as its header says; NULL at the end. It lasts until the next
 * call for which record_stream_will_move() holds. */
const struct perf_event_header *record_stream_next(struct record_stream *input);
bool record_stream_will_move(const struct record_stream *input);

/* Where a pipe had the formats of its tracepoints, once that has been passed; else empty. */
struct perf_section record_stream_tracing_data(const struct record_stream *input);
/* Why the records ended, and about where in the file. */
enum input_end record_stream_end(const struct record_stream *input, uint64_t *offset);
