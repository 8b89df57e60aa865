/* The blocks that one process's allocator was seen to give out, as far as they lie on sampled
 * pages. Zeroed ones are empty. The pipeline's thread. */
#pragma once

#include "base/table.h"
#include "runtime/process_memory.h"
#include "sample/heap/pages.h"

struct block {
    uint64_t key; /* its address */
    uint64_t size, born_ns;
    uint64_t stack;  /* the program's key for it, until it is resolved */
    uint32_t header; /* the size of its chunk, where the allocator keeps that before it; or 0 */
    bool is_resolved, is_mapping, is_freed;
    bool has_lasted; /* until a check */
    bool is_needed;  /* at this check */
};

struct blocks {
    TABLE(struct block) table; /* by address and apart from each other, once it is sorted */
    size_t next_to_verify;
};

void blocks_add(struct blocks *blocks, struct block block);
void blocks_mark_freed(struct blocks *blocks, uint64_t address);
/* Of two that overlap, the older must have been freed. */
void blocks_sort(struct blocks *blocks);

struct block_span {
    struct block *first, *end;
};

/* Those that overlap the addresses, while they are sorted. */
struct block_span blocks_within(const struct blocks *blocks, uint64_t start, uint64_t end);
/* Where it ends, with what the allocator adds to it. */
uint64_t block_end(const struct blocks *blocks, const struct block *block);
/* Asks the memory about some of the blocks on the pages: those from before `whole_since_ns`, whose
 * frees may have been missed. */
void blocks_verify(struct blocks *blocks, const struct pages *pages,
                   const struct process_memory *memory, uint64_t whole_since_ns);
/* Keeps the needed ones, and those from `recent_ns` on, whose faults may be still to come. Large
 * ones can be touched at any time, and stay if no free `is_missed`. */
void blocks_sweep(struct blocks *blocks, uint64_t recent_ns, bool is_missed);
void blocks_free(struct blocks *blocks);
