/* What machine code itself tells about its frame, for functions that have no unwind rules, such as
 * hand-written assembly. Any thread. */
#pragma once

#include "symbolize/dwarf/frames.h"

/* Of code that has not touched the stack since it was called. */
struct rule prologue_frameless_rule(const struct architecture *architecture);

/* For the instruction at `at` in a function, of which `code` has at least one byte more. */
struct rule prologue_rule(const struct architecture *architecture, const uint8_t *code, size_t at);

enum { LONGEST_CALL = 8 };

/* Whether a call ends at `end`, before which there are LONGEST_CALL bytes. For a direct one,
 * `*distance` is from `end` to what it calls, and otherwise 0. */
bool prologue_follows_call(const struct architecture *architecture, const uint8_t *end,
                           int64_t *distance);
