/* Measured calls as a report. Any thread. */
#pragma once

#include "calls/call_table.h"
#include "report/plain_table.h"

/* Expects an empty table. */
void calls_tabulate(const struct call_table *calls, struct plain_table *table);

/* The calls that took from a power of two up to the next, from the shortest to the longest. */
struct call_histogram {
    size_t count;
    struct {
        uint64_t from_ns, calls;
    } bars[CALL_BUCKETS / CALL_STEPS];
    uint64_t highest;
};

struct call_histogram call_histogram_of(const struct call_row *row);
