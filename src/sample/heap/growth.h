/* The growth of one process: what is known of it, and one look that brings the profile up to date.
 * The pipeline's thread. */
#pragma once

#include "calls/allocators/allocator_probes.h"
#include "sample/heap/blocks.h"
#include "sample/heap/own_records.h"
#include "sample/stacks/keyed_stacks.h"

/* The bytes that the probes have seen a stack allocate, since they were last told. */
struct allocating_stack {
    uint64_t key; /* the program's */
    double bytes;
    bool is_mapping;
};

struct growth {
    pid_t key;
    uint64_t start_ticks;
    struct program_key program_key;
    bool has_baseline, was_told;
    struct process_size least; /* of each kind: what is above that is growth */
    uint64_t grown_bytes;
    double unattributed_bytes; /* at the last look */
    uint64_t ended_ns;         /* 0 while it runs */
    int slot;                  /* among the probed processes; or -1 */
    struct probed_time told_time;
    struct task_program *program; /* or NULL */
    unsigned runtimes;            /* a bit for each row of their table that it has */
    struct pages pages;
    struct blocks blocks;
    TABLE(struct allocating_stack) allocating;
    struct own_records records;
    struct ledger ledger;
};

/* What all processes share. */
struct growth_tools {
    struct teller teller;
    struct heap_stacks stacks;
    struct task_programs programs;
    struct allocator_probes *probes; /* or NULL */
    struct keyed_stacks keyed;       /* only with those */
    uint64_t began_ticks;
    size_t most_pages, most_blocks; /* of one process */
};

/* Takes its size as it is now for what was there before. */
void growth_begin(struct growth *growth);
void growth_add_allocation(struct growth *growth, const struct allocation *record);
/* Sets `ended_ns` if it is gone, and then tells nothing. */
void growth_look(struct growth *growth, struct growth_tools *tools, uint64_t now_ns);
void growth_stop_probing(struct growth *growth, struct growth_tools *tools);
/* For one that has ended: the profile is told that it holds nothing. After twice, its ledger is
 * empty. */
void growth_give_back(struct growth *growth, struct growth_tools *tools, uint64_t now_ns);
void growth_free(struct growth *growth);
