/* The producer of a recording's samples.
 *
 * Opening takes a first pass for the metadata, and applies it in time order. The
 * rounds then take the samples as they lie, so memory does not grow with their number. The main
 * thread. */
#pragma once

#include "base/notes.h"
#include "perf/time_spec.h"
#include "perfdata/header.h"
#include "perfdata/input_file.h"
#include "sample/pipeline.h"

struct perf_reader;

struct perf_reading {
    const struct time_spec *times; /* of the samples to take */
    bool needs_span;               /* before the first round, which makes the first pass slower */
    bool is_part;                  /* of a run, so that it may well have no sample in those times */
};

/* Adds it to a pipeline that is not live. NULL on failure. */
struct perf_reader *perf_reader_open(const struct input_file *input, struct perf_reading reading,
                                     struct pipeline *pipeline, struct notes *notes,
                                     struct error *error);
void perf_reader_close(struct perf_reader *reader);

const struct perf_header *perf_reader_header(const struct perf_reader *reader);
/* Before the first round, for each of the header's events: the id that its samples are to have. */
void perf_reader_number_event(struct perf_reader *reader, size_t index, uint16_t id,
                              uint16_t branch_event);
/* From the first sample to the last, as far as they are taken. It is known once a round has
 * settled, or from the start if that was asked for. It is of no length if they have no times. */
struct time_range perf_reader_span(const struct perf_reader *reader);

/* What was asked for, in the times of this recording. */
const struct time_spec *perf_reader_times(const struct perf_reader *reader);

struct recorded_loss {
    uint64_t time_ns, samples;
};

struct recorded_losses {
    ARRAY(struct recorded_loss) list;
};

/* Those that say when they happened, if the span was asked for. */
const struct recorded_losses *perf_reader_losses(const struct perf_reader *reader);
/* Whether the samples can be placed in time. */
bool perf_reader_is_timed(const struct perf_reader *reader);
/* Once a round has settled. Notes what was left out. */
void perf_reader_finish(const struct perf_reader *reader);
/* Whether an event's periods make up for the time in which it had no counter. */
bool perf_reader_scales(const struct perf_reader *reader, size_t index);
