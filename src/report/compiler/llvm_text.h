/* The counts of source lines, nested as they were inlined, and written as the text of LLVM's sample
 * profiles. A zeroed one is empty. One thread. */
#pragma once

#include <stdio.h>

#include "base/pool.h"
#include "base/table.h"
#include "symbolize/source_frame.h"

/* A function, the copy of one at an inlined call, a line of either, or what a line calls. */
struct llvm_node {
    struct llvm_key {
        uint32_t parent; /* NO_ID for a function */
        uint32_t offset, discriminator;
        uint32_t name; /* NO_ID for a line */
    } key;
    uint64_t count, entries;
    uint64_t most; /* of a line: among its instructions in the latest piece of code */
    uint32_t piece;
};

struct llvm_text {
    TABLE(struct llvm_node) nodes;
    struct pool names;
    uint32_t function, piece; /* that are being added */
};

/* Begins a function's machine code. Where several pieces have one name, they add up. */
void llvm_text_begin(struct llvm_text *text, const char *symbol, uint64_t entries);
/* Returns its line, for llvm_text_add_call(); or NO_ID if it has none. */
uint32_t llvm_text_add_instruction(struct llvm_text *text, const struct source_frame *frames,
                                   size_t count, uint64_t runs, uint64_t bytes);
void llvm_text_add_call(struct llvm_text *text, uint32_t line, const char *symbol, uint64_t calls);
void llvm_text_write(const struct llvm_text *text, FILE *out);
void llvm_text_free(struct llvm_text *text);
