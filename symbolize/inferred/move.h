/* What one instruction does to the flow of control, and to the three registers that lead to a
 * caller. The thread that unwinds asks for thousands and may not wait for a library to load, so
 * this does without Capstone. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum role { ROLE_STACK, ROLE_FRAME, ROLE_LINK, ROLE_NONE };

enum move_kind {
    MOVE_ONWARD,
    MOVE_SYSTEM_CALL,
    MOVE_CALL,
    MOVE_BRANCH, /* to its target, or onward */
    MOVE_JUMP,
    MOVE_RETURN,   /* also a jump through the table of imports, which is a tail call */
    MOVE_COMPUTED, /* a jump by a register: a switch, or a tail call */
    MOVE_TRAP,
    MOVE_UNKNOWN,
};

/* The register is set to base + offset, or is loaded from there, or stored there. */
struct change {
    enum { CHANGE_SET, CHANGE_LOAD, CHANGE_STORE } kind;
    enum role changed, base;
    int64_t offset;
};

struct move {
    enum move_kind kind;
    unsigned size;
    int64_t distance; /* from its start to its target; 0 for a call by a register */
    unsigned change_count;
    struct change changes[3];
};

struct move move_on_x86(const uint8_t *code, size_t size);
struct move move_on_arm64(const uint8_t *code, size_t size);

/* The size of a VEX or EVEX instruction, which may be more than `size`; 0 for any other. */
size_t x86_vector_size(const uint8_t *code, size_t size);

enum { LONGEST_CALL = 8 };

/* Whether a call may end at `end`, before which there are LONGEST_CALL bytes. */
bool call_ends_on_x86(const uint8_t *end);
bool call_ends_on_arm64(const uint8_t *end);

static inline void move_add(struct move *move, struct change change)
{
    if (change.changed != ROLE_NONE)
        move->changes[move->change_count++] = change;
}

static inline int32_t word_at(const uint8_t *code)
{
    int32_t word;
    __builtin_memcpy(&word, code, sizeof word);
    return word;
}
