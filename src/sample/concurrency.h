/* How many threads were running at each moment, from the samples themselves: a running thread gives
 * one in each interval of an event that ticks evenly. A zeroed one is empty. The pipeline's thread.
 */
#pragma once

#include "base/table.h"
#include "perf/sample.h"

enum { INTERVALS_IN_A_BLOCK = 64, REMEMBERED_THREADS = 256 };

struct interval_block {
    uint64_t key; /* the number of its first interval, over the size of a block */
    uint16_t threads[INTERVALS_IN_A_BLOCK];
};

struct concurrency {
    uint32_t event;       /* the one that is heeded, in the producer's own numbers */
    uint64_t interval_ns; /* of that event; 0 until there is one */
    uint64_t last_ns;
    struct last_sample {
        int32_t thread;
        uint64_t time_ns;
    } last[REMEMBERED_THREADS]; /* by the low bits of the thread's id */
    TABLE(struct interval_block) blocks;
};

/* The time from one sample of a running thread to its next; 0 if that is not steady. */
uint64_t concurrency_interval_ns(const struct perf_event_attr *attr);

/* For all samples of a stretch of time, before the first question about it. */
void concurrency_note(struct concurrency *concurrency, uint32_t event,
                      const struct perf_event_attr *attr, const struct sample *sample);
/* At least 1. */
uint32_t concurrency_at(const struct concurrency *concurrency, uint64_t time_ns);
/* Now and then in a live run. It keeps the last seconds. */
void concurrency_forget_old(struct concurrency *concurrency);
void concurrency_free(struct concurrency *concurrency);
