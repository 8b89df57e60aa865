/* Which instructions can bear a probe. The kernel runs a probed one by emulating it or by stepping
 * a copy, and gets some of them wrong without a word. So only the kinds that every kernel from 5.10
 * on is known to run faithfully are allowed. Any thread. */
#pragma once

#include "symbolize/elf/decoder.h"

struct instruction_rule {
    const char *objection; /* what it is, as in "an AVX instruction, which ..."; NULL if it can */
    bool is_brief;         /* if it cannot: a probe just after it would time the same call */
    bool is_stepped;       /* if it can: the kernel takes a second trap for it */
};

/* `bytes` are the instruction's. */
struct instruction_rule instruction_rule_of(uint16_t machine, const uint8_t *bytes,
                                            const struct decoded *decoded);
