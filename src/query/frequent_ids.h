/* Makes "once for each stack" cheap for the ids that a walk keeps meeting, as it does the frames
 * that most stacks share. Up to 64 get a bit each, so a stack's are collected in a register, with
 * no store that the next frame must wait for. A zeroed list is empty. One thread. */
#pragma once

#include <stdint.h>

#include "base/array.h"

enum { MOST_FREQUENT = 64, STACKS_BETWEEN_ELECTIONS = 256 };

struct frequent_ids {
    ARRAY(uint64_t) bits; /* by id; the user extends it */
    uint32_t ids[MOST_FREQUENT];
    size_t count, stacks;
};

/* Bits go to whoever comes first, so now and then they are all taken back. */
static inline void frequent_ids_begin_stack(struct frequent_ids *frequent)
{
    if (++frequent->stacks % STACKS_BETWEEN_ELECTIONS == 0)
        while (frequent->count)
            frequent->bits.items[frequent->ids[--frequent->count]] = 0;
}

/* 0 if all are given out. */
static inline uint64_t frequent_ids_bit(struct frequent_ids *frequent, uint32_t id)
{
    uint64_t *bit = &frequent->bits.items[id];
    if (__builtin_expect(!*bit, 0) && frequent->count < MOST_FREQUENT) {
        frequent->ids[frequent->count] = id;
        *bit = UINT64_C(1) << frequent->count++;
    }
    return *bit;
}

/* Clears one of the bits, of which there must be some, and returns its id. */
static inline uint32_t frequent_ids_take(const struct frequent_ids *frequent, uint64_t *bits)
{
    uint32_t id = frequent->ids[__builtin_ctzll(*bits)];
    *bits &= *bits - 1;
    return id;
}
