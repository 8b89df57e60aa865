/* Where DWARF says that a function's variables are, at each of its instructions.
 * One thread at a time. */
#pragma once

#include "symbolize/types/effects.h"
#include "symbolize/types/program.h"

enum { CFA_REGISTER = -1 };

/* A register points so far into an object. */
struct pointing {
    uint32_t type;
    int64_t offset;
    const char *name; /* of the variable; or NULL */
    int depth;        /* of its scope */
};

/* An object, or a part of it, lies at a register's value, or at the frame's address, plus so much.
 */
struct resident {
    uint64_t start, end; /* of the code for which that holds */
    int8_t base;
    int64_t offset;
    uint32_t type;
    uint64_t first, size; /* of the part */
    const char *name;
};

struct variables {
    ARRAY(struct pointing) pointings;
    uint32_t (*in_registers)[REGISTER_COUNT]; /* for each instruction: a pointing, plus one */
    ARRAY(struct resident) residents;
};

/* Those of the functions that were inlined into it too. */
void variables_read(struct variables *variables, struct types *types, Dwarf_Die *function,
                    const struct code *code);
void variables_free(struct variables *variables);
/* What the pointer at a place in an object points to; VOID_ID if that is none, or not certain.
 * Sets `*name` if the pointer has one. */
uint32_t pointee_at(struct types *types, uint32_t type, uint64_t offset, const char **name);
