/* Measured calls as a report. Any thread. */
#pragma once

#include <stdio.h>

#include "calls/call_table.h"

void write_calls_text(const struct call_table *table, FILE *out);
void write_calls_json(const struct call_table *table, FILE *out);
void write_calls_csv(const struct call_table *table, FILE *out);

/* The calls that took from a power of two up to the next, from the shortest to the longest. */
struct call_histogram {
    size_t count;
    struct {
        uint64_t from_ns, calls;
    } bars[CALL_BUCKETS / CALL_STEPS];
    uint64_t highest;
};

struct call_histogram call_histogram_of(const struct call_row *row);
