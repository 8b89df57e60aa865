/* The stacks that pages, blocks and holders refer to, each kept once under a hash of its words.
 * Zeroed ones are empty. The pipeline's thread. */
#pragma once

#include "base/table.h"
#include "sample/pipeline.h"

struct heap_chain {
    ARRAY(uint64_t) words;
};

struct heap_stack {
    uint64_t key;
    struct heap_chain chain;
    bool is_used; /* since the last sweep */
};

struct heap_stacks {
    TABLE(struct heap_stack) table;
};

void heap_chain_free(struct heap_chain *chain);

/* Returns its key, which is never 0. A sample without a chain has only its address. */
uint64_t heap_stacks_add(struct heap_stacks *stacks, const struct sample *sample);
/* For a sample at a function's entry: keeps the stack of the call. 0 if there is none. */
uint64_t heap_stacks_add_caller(struct heap_stacks *stacks, const struct sample *sample);
void heap_stacks_append(const struct heap_stacks *stacks, uint64_t key, struct heap_chain *chain);
void heap_stacks_use(struct heap_stacks *stacks, uint64_t key);
/* Lets go of those that have not been added or used since the last sweep. */
void heap_stacks_sweep(struct heap_stacks *stacks);
void heap_stacks_free(struct heap_stacks *stacks);
