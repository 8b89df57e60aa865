/* Events that take turns on a counter: their share of the time, and their counts scaled by it. The
 * one place for that arithmetic, for counting and sampling alike. Plain values. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

/* What the kernel gives, or the difference of two such. */
struct reading {
    uint64_t value, enabled_ns, running_ns;
};

/* How long an event was enabled, and for how much of that it had a counter. */
struct turns {
    uint64_t enabled_ns, running_ns;
};

static inline struct reading reading_since(struct reading before, struct reading now)
{
    return (struct reading){now.value - MIN(before.value, now.value),
                            now.enabled_ns - MIN(before.enabled_ns, now.enabled_ns),
                            now.running_ns - MIN(before.running_ns, now.running_ns)};
}

/* Of counters that watch different tasks, or different times. */
static inline void reading_add(struct reading *sum, struct reading more)
{
    sum->value += more.value;
    sum->enabled_ns += more.enabled_ns;
    sum->running_ns += more.running_ns;
}

/* Of counters that watch one task on different CPUs or core types. Each is enabled for all of the
 * task's time, and runs for its own part of it. */
static inline void reading_add_elsewhere(struct reading *sum, struct reading more)
{
    sum->value += more.value;
    sum->enabled_ns = MAX(sum->enabled_ns, more.enabled_ns);
    sum->running_ns += more.running_ns;
}

static inline void turns_add(struct turns *sum, struct turns turns)
{
    sum->enabled_ns += turns.enabled_ns;
    sum->running_ns += turns.running_ns;
}

/* 1 unless the event was multiplexed. */
static inline double turns_share(struct turns turns)
{
    return turns.running_ns < turns.enabled_ns ? (double)turns.running_ns / (double)turns.enabled_ns
                                               : 1;
}

/* For times that come from descriptors which are not read at one instant. */
static inline double turns_rough_share(struct turns turns)
{
    return turns_share(turns) > 0.99 ? 1 : turns_share(turns);
}

/* What would have been counted with a counter all the time. With none at all, there is no telling.
 */
static inline double scale_by_share(double counted, double share)
{
    return share > 0 ? counted / share : counted;
}

/* A sum of readings, each scaled by its own share. A zeroed one has measured nothing. */
struct count_tally {
    double scaled;
    uint64_t enabled_ns, running_ns;
    uint64_t unseen_ns; /* of the readings that never had a counter, and so could not be scaled */
    bool measured;
    uint16_t terms_enabled, terms_counted; /* of a weighted sum, a bit for each */
};

static inline void tally_add_reading(struct count_tally *tally, struct reading reading)
{
    tally->scaled += scale_by_share(
        (double)reading.value, turns_share((struct turns){reading.enabled_ns, reading.running_ns}));
    tally->unseen_ns += reading.running_ns ? 0 : reading.enabled_ns;
    tally->enabled_ns += reading.enabled_ns;
    tally->running_ns += MIN(reading.running_ns, reading.enabled_ns);
    tally->measured = true;
}

/* The terms of a weighted sum are too unlike to stand in for one that has had no counter. */
static inline void tally_add_term(struct count_tally *tally, struct reading reading, size_t term)
{
    tally->terms_enabled |= (uint16_t)(!!reading.enabled_ns << term % 16);
    tally->terms_counted |= (uint16_t)(!!reading.running_ns << term % 16);
    tally_add_reading(tally, reading);
}

static inline void tally_add(struct count_tally *tally, const struct count_tally *more)
{
    tally->scaled += more->scaled;
    tally->enabled_ns += more->enabled_ns;
    tally->running_ns += more->running_ns;
    tally->unseen_ns += more->unseen_ns;
    tally->measured |= more->measured;
    tally->terms_enabled |= more->terms_enabled;
    tally->terms_counted |= more->terms_counted;
}

/* NAN if nothing is known. What never ran has truly counted 0. */
static inline double tally_value(const struct count_tally *tally)
{
    if (!tally->measured || (tally->enabled_ns && !tally->running_ns) ||
        tally->terms_enabled & ~tally->terms_counted)
        return NAN;
    struct turns seen = {tally->enabled_ns, tally->enabled_ns - tally->unseen_ns};
    return scale_by_share(tally->scaled, turns_share(seen));
}

/* The part of the time with a counter: 1 unless the event was multiplexed. */
static inline double tally_share(const struct count_tally *tally)
{
    return turns_share((struct turns){tally->enabled_ns, tally->running_ns});
}
