/* What is known of a register or a spilled word: where it points. One thread at a time. */
#pragma once

#include "symbolize/types/multiple.h"
#include "symbolize/types/variables.h"

enum { MOST_SPILLS = 48 };

struct value {
    /* Where two paths meet, a value only ever moves down this list. */
    enum value_kind {
        VALUE_UNKNOWN,
        VALUE_OPAQUE,
        VALUE_ADDRESS,
        VALUE_FRAME,
        VALUE_TYPED,
        VALUE_CONFLICT
    } kind : 8;
    bool varies;   /* an index has been added, or a loop steps it */
    bool is_guess; /* it was loaded from a place that is one */
    uint32_t type;
    int64_t offset;   /* into an object of that type, from the frame's address, from 0, or from a
                         number */
    const char *name; /* of the pointer; or NULL */
    /* What a number is. For a pointer, the indexes that were added to it, if it is known. */
    struct multiple multiple;
};

struct state {
    struct value registers[REGISTER_COUNT + 1];
    struct value spills[MOST_SPILLS];
};

/* Where values are looked at: before one instruction. */
struct viewpoint {
    struct program *program;
    const struct variables *variables;
    const struct state *state;
    uint64_t address;
};

enum trouble {
    TROUBLE_NONE,
    TROUBLE_NO_ACCESS,
    TROUBLE_STACK,
    TROUBLE_NO_POINTER,
    TROUBLE_OPAQUE,
    TROUBLE_CONFLICT,
    TROUBLE_OUTSIDE,
    TROUBLE_NO_GLOBAL,
    TROUBLE_THREAD_LOCAL,
    TROUBLE_NO_DWARF,
    TROUBLE_NO_CODE,
    TROUBLE_TOO_LARGE,
    TROUBLE_COUNT
};

/* A place in an object that is no array. */
struct place {
    enum trouble trouble; /* the rest holds only without any */
    uint32_t type;
    uint64_t offset;
    const char *name; /* of the variable, or of the pointer to it; or NULL */
    bool is_direct;   /* it is that variable, and no element of it */
    bool is_guess;    /* a cast that the debug data does not show would give the same code */
};

struct value value_of_sum(const struct state *state, struct sum sum);
struct value value_add(struct value one, struct value other);
struct place value_place(const struct viewpoint *viewpoint, struct value value);
/* Makes a value hold for one more path. Returns whether it has changed. */
bool value_join(const struct viewpoint *viewpoint, struct value *value, struct value other);
