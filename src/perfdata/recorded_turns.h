/* How long each event of a recording had a counter, from the times that its samples or its READ
 * records carry. A zeroed one is empty. One thread. */
#pragma once

#include "base/table.h"
#include "perf/scaling.h"
#include "perfdata/header.h"

/* The latest times of one of the kernel's counters. */
struct counter_turns {
    struct {
        uint64_t id;
        uint32_t event, thread;
    } key;
    struct turns turns;
};

struct recorded_turns {
    TABLE(struct counter_turns) counters;
};

/* `counters` is laid out as the event's `read_format` says. */
void recorded_turns_add(struct recorded_turns *store, const struct perf_header *header,
                        uint32_t event, int32_t tid, const uint64_t *counters);
/* Zero if the recording does not tell. */
struct turns recorded_turns_of(const struct recorded_turns *store, uint32_t event);
void recorded_turns_free(struct recorded_turns *store);
