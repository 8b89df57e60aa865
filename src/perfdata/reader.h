/* The producer of a recording's samples.
 *
 * Opening takes a first pass for the metadata, and applies it in time order. The
 * rounds then take the samples as they lie, so memory does not grow with their number. The main
 * thread. */
#pragma once

#include "base/notes.h"
#include "perfdata/header.h"
#include "perfdata/input_file.h"
#include "sample/pipeline.h"

struct perf_reader;

/* Adds it to a pipeline that is not live. NULL on failure. */
struct perf_reader *perf_reader_open(const struct input_file *input, struct pipeline *pipeline,
                                     struct notes *notes, struct error *error);
void perf_reader_close(struct perf_reader *reader);

const struct perf_header *perf_reader_header(const struct perf_reader *reader);
/* Before the first round, for each of the header's events: the id that its samples are to have. */
void perf_reader_number_event(struct perf_reader *reader, size_t index, uint16_t id);
/* Once a round has settled. Notes what was left out, and gives the time that the samples span. */
uint64_t perf_reader_finish(const struct perf_reader *reader);
