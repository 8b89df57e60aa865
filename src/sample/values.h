/* Values: what a sample measures beside its count and its period. An event declares those that its
 * samples have. To add one, name it here and give it a row in values.c. Plain values. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum unit { UNIT_EVENTS, UNIT_NANOSECONDS, UNIT_CYCLES, UNIT_BYTES, UNIT_BYTE_SECONDS };

enum value_kind {
    VALUE_LONGEST_NS, /* of one wait */
    VALUE_MISPREDICTED,
    VALUE_TIMED_BRANCHES,
    VALUE_BRANCH_CYCLES,   /* of those, each since the branch before it */
    VALUE_RETURNED_PERIOD, /* these two: see profile/holdings.h */
    VALUE_RETURNED_SAMPLES,
    VALUE_ALLOCATED_BYTES,
    VALUE_BURST_BYTES,    /* the part of those that was scaled up from bursts of probes */
    VALUE_EARLIER_BYTES,  /* that a process had when it was first seen */
    VALUE_RESIDENT_BYTES, /* of a process, at that moment */
    VALUE_KIND_COUNT
};

struct value_type {
    const char *name; /* in a saved profile, so it never changes */
    enum unit unit;
    enum { MERGE_SUM, MERGE_MOST } merge;
};

extern const struct value_type value_types[VALUE_KIND_COUNT];

/* Zeroed ones are those of a plain sample. */
struct values {
    uint64_t of[VALUE_KIND_COUNT];
};

static inline void value_merge(uint64_t *sum, enum value_kind kind, uint64_t value)
{
    *sum = value_types[kind].merge == MERGE_SUM ? *sum + value : *sum > value ? *sum : value;
}

static inline bool values_has_any(const struct values *values)
{
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
        if (values->of[kind])
            return true;
    return false;
}

static inline void values_merge(struct values *sum, const struct values *more)
{
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
        value_merge(&sum->of[kind], kind, more->of[kind]);
}
