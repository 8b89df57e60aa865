/* An interrupt comes after the instruction that caused it. This finds, for a sample at each
 * instruction of a function, the one that is to blame. Any thread. */
#pragma once

#include "symbolize/types/effects.h"

/* In place of a branch's index. */
enum { BLAME_CALLER = -1, BLAME_RETURN = -2, BLAME_UNCLEAR = -3 };

struct culprit {
    uint32_t exact; /* itself, or the comparison that it runs with */
    uint32_t slow;  /* the instruction that the interrupt waited for */
    int32_t branch; /* the last before it that could have been mispredicted */
};

/* `effects` and `blames` have one for each instruction. */
void blame_instructions(const struct code *code, const struct effect *effects,
                        struct culprit *blames);
