/* Finds the compiled code that has an address, and the functions and lines that it stands for
 * there. The pipeline's thread. */
#pragma once

#include "runtime/v8/functions.h"

struct v8_code {
    enum {
        V8_STUB,
        V8_BASELINE,
        V8_OPTIMIZED,
        V8_GIVEN_UP
    } kind; /* a regular expression's is a stub */
    uint64_t object, start;
    uint32_t size;
    uint64_t data;   /* baseline code's bytecode, or optimized code's deoptimization data */
    uint64_t shared; /* of optimized code's outermost function */
};

/* A function does not lead to all of its code, so this looks through the page for it. */
bool v8_code_find(const struct v8_heap *heap, uint64_t address, struct v8_code *code);
/* Whether it was compiled for this function. */
bool v8_code_is_of(const struct v8_heap *heap, const struct v8_code *code, uint64_t shared);
/* Adds what was inlined at an instruction, or at the call before it, and then `shared`, whose code
 * it is. False if they cannot be read. */
bool v8_code_add_functions(const struct v8_question *question, const struct v8_code *code,
                           uint64_t shared, uint64_t address, bool is_after_call);

/* For optimized code: whether it has made no frame on its way to the address. */
bool v8_code_is_frameless(const struct v8_heap *heap, const struct v8_code *code, uint64_t address);
/* Whether it certainly has one there. For a frame that only some paths make, neither is true. */
bool v8_code_is_framed(const struct v8_heap *heap, const struct v8_code *code, uint64_t address);
