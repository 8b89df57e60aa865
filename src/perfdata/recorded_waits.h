/* Waits in a recording. Each is a sample that perf can read, and a record before it has what else
 * is known. One thread. */
#pragma once

#include "base/bytes.h"
#include "perf/time_spec.h"
#include "perfdata/named_frames.h"
#include "sample/pipeline.h"

void recorded_wait_encode(struct bytes *out, const struct wait *wait);

/* A zeroed one has read nothing. */
struct recorded_wait {
    struct wait wait;
    ARRAY(uint64_t) waker_chain;
    bool is_pending; /* its sample comes next */
};

/* False for any other record. */
bool recorded_wait_take(struct recorded_wait *recorded, const struct perf_event_header *record);
/* Awaits its sample. The form with a runtime's frames that came just before is the waker's. */
void recorded_wait_begin(struct recorded_wait *recorded, struct named_frames *named);
/* Adds the parts of it that lie in the times. Returns whether there are any. */
bool recorded_wait_add(const struct recorded_wait *recorded, const struct sample *sample,
                       const struct time_spec *times, struct pipeline *pipeline);
void recorded_wait_free(struct recorded_wait *recorded);
