/* Unwind rules for code that has none, such as musl and much assembly. They come from following
 * the machine code along its jumps, with an eye on the stack. Any thread. */
#pragma once

#include "symbolize/dwarf/frames.h"

/* A segment of a file. Places in it count from its first byte. */
struct text {
    const struct architecture *architecture;
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
};

/* Of code that has not touched the stack since it was called. */
struct rule frameless_rule(const struct architecture *architecture);

/* By the way from a place to a return. `after_call` if the place is a return address. RULE_GUESS if
 * no way is found. */
struct rule rule_by_return(const struct text *text, size_t place, bool after_call);
/* By the way from a function's start to the place. RULE_GUESS if none is found. */
struct rule rule_by_start(const struct text *text, size_t start, size_t place, bool after_call);

/* How many bytes a function has, by its jumps and returns; all that are left if that is unclear. */
size_t text_function_size(const struct text *text, size_t start);

bool text_follows_call(const struct text *text, size_t place);
/* Whether the place is in the two instructions with which a signal's handler returns. */
bool text_ends_signal(const struct text *text, size_t place);
