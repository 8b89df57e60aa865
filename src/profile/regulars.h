/* Makes "once for each stack" cheap for the ids that a walk keeps meeting, as it does the frames
 * that most stacks share. Up to 64 get a bit each, so a stack's are collected in a register, with
 * no store that the next frame must wait for. A zeroed list is empty. One thread. */
#pragma once

#include <stdint.h>

#include "base/array.h"

enum { MOST_REGULARS = 64, STACKS_BETWEEN_ELECTIONS = 256 };

struct regulars {
    ARRAY(uint64_t) bits; /* by id; the user extends it */
    uint32_t ids[MOST_REGULARS];
    size_t count, stacks;
};

/* Bits go to whoever comes first, so now and then they are all taken back. */
static inline void regulars_begin_stack(struct regulars *regulars)
{
    if (++regulars->stacks % STACKS_BETWEEN_ELECTIONS == 0)
        while (regulars->count)
            regulars->bits.items[regulars->ids[--regulars->count]] = 0;
}

/* 0 if all are given out. */
static inline uint64_t regulars_bit(struct regulars *regulars, uint32_t id)
{
    uint64_t *bit = &regulars->bits.items[id];
    if (__builtin_expect(!*bit, 0) && regulars->count < MOST_REGULARS) {
        regulars->ids[regulars->count] = id;
        *bit = UINT64_C(1) << regulars->count++;
    }
    return *bit;
}

/* Clears one of the bits, of which there must be some, and returns its id. */
static inline uint32_t regulars_take(const struct regulars *regulars, uint64_t *bits)
{
    uint32_t id = regulars->ids[__builtin_ctzll(*bits)];
    *bits &= *bits - 1;
    return id;
}
