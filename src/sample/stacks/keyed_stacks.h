/* The stacks that a BPF program has sent, by their keys: each is unwound and given its runtime's
 * frames once, and kept while samples refer to it. The pipeline's thread. */
#pragma once

#include "base/table.h"
#include "bpf/stack/sent_stacks.h"
#include "sample/pipeline.h"

/* A sample's fields of these names. */
struct stack_form {
    uint64_t ip;
    uint32_t mode;
    uint64_t *chain;
    size_t chain_length;
};

struct known_stack {
    __u64 key;
    struct stack_form native;
    struct stack_form interpreted; /* with a runtime's frames; or empty */
    uint64_t edition;              /* of their words */
    struct keyed_stack *pending;   /* until it is made into the chain */
    uint64_t used_in;              /* the last reading that referred to it */
    bool is_forgotten;             /* by the program */
};

struct keyed_stacks {
    struct pipeline *pipeline;
    /* The scheduler's own code, in which every wait ends; 0 if the addresses are hidden. */
    uint64_t scheduler_start, scheduler_end;
    struct sent_stacks sent;
    TABLE(struct known_stack) table;
    size_t pending_bytes, most_pending_bytes; /* beyond that, stacks are cut */
    uint64_t reading;                         /* counts them */
};

void keyed_stacks_add(struct keyed_stacks *stacks, const struct keyed_stack *stack);
/* Unwinds it, if its rules have been read. */
void keyed_stacks_unwind_one(struct keyed_stacks *stacks, __u64 key);
/* Unwinds those whose rules have been read. */
void keyed_stacks_unwind(struct keyed_stacks *stacks);
/* One that is not known has an empty chain. It lasts until the next call of another function. */
const struct known_stack *keyed_stacks_use(struct keyed_stacks *stacks, __u64 key);
/* Gives a sample the stack. Returns whether it has a runtime's frames too, and then `interpreted`
 * is the sample with those. */
bool keyed_stacks_apply(const struct keyed_stacks *stacks, const struct known_stack *known,
                        struct sample *sample, struct sample *interpreted);
/* Lets go of those that the last so many readings have not used. */
void keyed_stacks_retire(struct keyed_stacks *stacks, uint64_t readings);
void keyed_stacks_free(struct keyed_stacks *stacks);
