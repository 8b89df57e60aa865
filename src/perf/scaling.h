/* Counts that are scaled for the time in which an event had no counter. Plain values. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* What the kernel gives, or the difference of two such. */
struct reading {
    uint64_t value, enabled_ns, running_ns;
};

/* A sum of readings, each scaled by its own share. A zeroed one has measured nothing. */
struct count_tally {
    double scaled;
    uint64_t enabled_ns, running_ns;
    uint64_t unseen_ns; /* of the readings that never had a counter, and so could not be scaled */
    bool measured;
};

static inline void tally_add_reading(struct count_tally *tally, struct reading reading)
{
    if (reading.running_ns && reading.running_ns < reading.enabled_ns)
        tally->scaled +=
            (double)reading.value * (double)reading.enabled_ns / (double)reading.running_ns;
    else
        tally->scaled += (double)reading.value;
    tally->unseen_ns += reading.running_ns ? 0 : reading.enabled_ns;
    tally->enabled_ns += reading.enabled_ns;
    tally->running_ns +=
        reading.running_ns < reading.enabled_ns ? reading.running_ns : reading.enabled_ns;
    tally->measured = true;
}

static inline void tally_add(struct count_tally *tally, const struct count_tally *more)
{
    tally->scaled += more->scaled;
    tally->enabled_ns += more->enabled_ns;
    tally->running_ns += more->running_ns;
    tally->unseen_ns += more->unseen_ns;
    tally->measured |= more->measured;
}

/* NAN if nothing is known. What never ran has truly counted 0. */
static inline double tally_value(const struct count_tally *tally)
{
    if (!tally->measured || (tally->enabled_ns && !tally->running_ns))
        return NAN;
    if (!tally->unseen_ns)
        return tally->scaled;
    return tally->scaled * (double)tally->enabled_ns /
           (double)(tally->enabled_ns - tally->unseen_ns);
}

/* The part of the time with a counter: 1 unless the event was multiplexed. */
static inline double tally_share(const struct count_tally *tally)
{
    return tally->enabled_ns ? (double)tally->running_ns / (double)tally->enabled_ns : 1;
}
