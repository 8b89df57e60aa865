/* For a trigger that fires very often: spares it most walks of stacks, which cost more than all
 * else that it does. A question is a hash of what is cheap to know, and its answer is what
 * the last walk found in the same circumstances.
 *
 * A new question is always walked, and so are a CPU's first few in each period. The others are
 * walked at random, so each answer is given as often as it is true. */
#pragma once

#include "bpf/kernel.h"

enum { ANSWER_SLOTS = 4096, WALKS_PERIOD_BITS = 27, WALKS_A_PERIOD = 16 };

/* Only a cache. The check shows an entry that two CPUs have written at once. */
struct answer {
    __u64 check, value;
};

struct {
    __uint(type, MAP_ARRAY);
    __uint(max_entries, ANSWER_SLOTS);
    __type(key, __u32);
    __type(value, struct answer);
} answers SEC(".maps");

/* One for each CPU. */
struct walk_allowance {
    __u64 period, used;
};

static __always_inline struct answer *answer_slot(__u64 question)
{
    return bpf_map_lookup_elem(&answers, &(__u32){question % ANSWER_SLOTS});
}

/* 0 if it is time for a walk, which is `one_in` so many times. */
static __always_inline __u64 last_answer(struct walk_allowance *allowance, __u64 now_ns,
                                         __u64 question, __u32 one_in)
{
    if (allowance->period != now_ns >> WALKS_PERIOD_BITS)
        *allowance = (struct walk_allowance){now_ns >> WALKS_PERIOD_BITS, 0};
    if (allowance->used++ < WALKS_A_PERIOD || bpf_get_prandom_u32() % one_in == 0)
        return 0;
    const volatile struct answer *slot = answer_slot(question);
    __u64 value = slot ? slot->value : 0;
    return slot && slot->check == (question ^ value) ? value : 0;
}

static __always_inline void keep_answer(__u64 question, __u64 value)
{
    struct answer *slot = answer_slot(question);
    if (slot)
        *slot = (struct answer){question ^ value, value};
}
