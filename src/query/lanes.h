/* One event over time, with a lane for each thread or CPU. The reader's thread. Valid until the
 * profile changes. */
#pragma once

#include "query/series.h"

enum { MOST_LANES = 1024 };

struct lane {
    uint32_t key;                     /* a thread's value under its sort key, or a CPU's number */
    uint32_t task;                    /* of a thread, in the store */
    uint64_t period, selected_period; /* along the axis, and in the selection's range */
};

struct lanes_request {
    uint16_t event;
    struct selection selection;
    struct time_axis axis;
    enum lane_kind {
        LANES_OF_THREADS,
        LANES_OF_CPUS,       /* for samples that are kept by CPU */
        LANES_OF_CPU_TOTALS, /* for a clock or cycles; they heed no zoom */
    } kind;
};

struct lanes {
    TABLE(struct lane) all;
    ARRAY(const struct lane *) shown; /* CPUs in their order, and threads the busiest first */
    size_t columns;
    float *rates; /* period a second: a row of columns for each lane shown, and one for all lanes */
};

void lanes_find(struct profile *profile, const struct lanes_request *request, struct lanes *lanes);
void lanes_free(struct lanes *lanes);

static inline float *lanes_row(const struct lanes *lanes, size_t position)
{
    return lanes->rates + position * lanes->columns;
}
