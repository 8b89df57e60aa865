/* Keeps the frames that were read for the kernel's samples until those samples come, and tells
 * which are whose. The pipeline's thread. */
#pragma once

#include "base/array.h"
#include "bpf/frames.h"
#include "perf/sample.h"

struct stamped_stack {
    struct sample_stamp stamp;
    size_t at;                   /* in the words */
    uint64_t taker_id, taker_ns; /* of the last sample that it went to */
};

/* A zeroed one is empty. */
struct stamped_stacks {
    ARRAY(uint64_t) words;
    ARRAY(struct stamped_stack) list;
    bool is_sorted;
};

void stamped_stacks_free(struct stamped_stacks *stacks);
void stamped_stacks_add(struct stamped_stacks *stacks, const struct runtime_stack *stack);
/* NULL if none was read for it. An event's samples on one CPU must first be asked for in their
 * order, and may be again later. */
const struct runtime_stack *stamped_stacks_find(struct stamped_stacks *stacks,
                                                const struct sample *sample, bool of_tracepoint);
/* When all samples that had been written by that time have come. */
void stamped_stacks_drop_before(struct stamped_stacks *stacks, uint64_t time_ns);
