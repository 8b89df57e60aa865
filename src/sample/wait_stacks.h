/* The stacks that the BPF program for waits has sent, by their keys: each is unwound once, and kept
 * while waits refer to it. The pipeline's thread. */
#pragma once

#include "base/table.h"
#include "bpf/waits.h"
#include "sample/pipeline.h"

struct kept_wait_stack {
    __u64 key;
    uint64_t *chain;
    size_t chain_length;
    struct wait_stack *pending; /* until it is made into the chain */
    uint64_t used_in;           /* the last reading that referred to it */
    bool is_forgotten;          /* by the program */
};

struct wait_stacks {
    struct pipeline *pipeline;
    /* The scheduler's own code, in which every wait ends; 0 if the addresses are hidden. */
    uint64_t scheduler_start, scheduler_end;
    TABLE(struct kept_wait_stack) table;
    size_t pending_bytes;
    uint64_t reading; /* counts them */
};

void wait_stacks_add(struct wait_stacks *stacks, const struct wait_stack *stack);
/* For a thread that was found asleep. With `copies`, it reads the thread's stack, which needs no
 * stop. */
void wait_stacks_add_sleeper(struct wait_stacks *stacks, const struct wait_stack *stack,
                             bool copies);
/* Unwinds those whose rules have been read. */
void wait_stacks_unwind(struct wait_stacks *stacks);
/* One that is not known has an empty chain. It lasts until the next call of another function. */
const struct kept_wait_stack *wait_stacks_use(struct wait_stacks *stacks, __u64 key);
/* Lets go of those that the last so many readings have not used. */
void wait_stacks_retire(struct wait_stacks *stacks, const struct waits *waits, uint64_t readings);
void wait_stacks_free(struct wait_stacks *stacks);
