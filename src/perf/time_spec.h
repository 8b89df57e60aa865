/* The value of --time, as perf reads it: "START,END" in seconds, where either may be missing, with
 * spaces between several; or "10%-20%" and "10%/2", with commas between several. Plain values. */
#pragma once

#include <stddef.h>

#include "base/clock.h"

enum { MOST_TIME_RANGES = 32 };

/* A zeroed one takes all of the time. */
struct time_spec {
    size_t count;
    bool in_percent;
    struct {
        double from, to; /* from 0 to 1 */
    } shares[MOST_TIME_RANGES];
    struct time_range ranges[MOST_TIME_RANGES];
};

bool time_spec_parse(struct time_spec *spec, const char *text);
/* Turns shares into ranges, for a recording with samples at both of these times. */
void time_spec_resolve(struct time_spec *spec, uint64_t first_ns, uint64_t last_ns);
bool time_spec_has(const struct time_spec *spec, uint64_t time_ns);
/* The first time between two of its ranges that begins after a moment; zeroed if there is none. */
struct time_range time_spec_next_gap(const struct time_spec *spec, uint64_t time_ns);
/* From the beginning of its first range to the end of its last. */
struct time_range time_spec_hull(const struct time_spec *spec);
