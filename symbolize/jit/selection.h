/* Which of a process's JIT code gets into its table. A runtime can log far more code than there is
 * room for, most of it dead and never sampled. Plain values. */
#pragma once

#include "symbolize/symtab.h"

/* Sorted. */
struct offset_list {
    ARRAY(uint64_t) list;
};

struct jit_selection {
    size_t most_bytes; /* beyond this, a table has only the code that has samples */
    struct offset_list sampled;
};

bool jit_is_sampled(const struct jit_selection *selection, uint64_t start, uint64_t size);
/* Leaves a table only the code that has samples, and marks it as partial. It is finished, or has
 * no lines. */
void jit_keep_sampled(struct symtab *table, const struct jit_selection *selection);
/* Frees the names of the symbols that were removed. The others' stay in their order. */
void jit_pack_names(struct symtab *table);
/* Without the room that its arrays have to spare. */
size_t jit_table_bytes(const struct symtab *table);
