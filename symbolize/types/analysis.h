/* What each instruction of one function touches, as plain values. A worker makes it, and then hands
 * it to the reader. */
#pragma once

#include "base/pool.h"
#include "symbolize/types/blame.h"
#include "symbolize/types/layout.h"

struct access {
    const char *type;  /* or, in brackets, why there is none */
    const char *field; /* may be empty */
    uint64_t offset;   /* of the field */
    bool is_known;
    bool is_guess; /* a cast could hide another type */
};

struct analyzed_instruction {
    uint64_t offset;
    uint32_t access;
    struct culprit blame;
    bool branches;
};

struct type_analysis {
    uint64_t start, end;                             /* offsets */
    ARRAY(struct analyzed_instruction) instructions; /* none if the code cannot be read */
    ARRAY(struct access) accesses;                   /* the first then says so */
    ARRAY(struct type_layout *) layouts;             /* of the records that it touches */
    struct pool texts;
};

struct program;

/* Of the function around an offset. */
struct type_analysis *type_analysis_create(struct program *program, uint64_t offset);
void type_analysis_destroy(struct type_analysis *analysis);
size_t type_analysis_bytes(const struct type_analysis *analysis);
