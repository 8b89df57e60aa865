/* Finds the allocators among a process's files, and plans their probes by the rules that hold for
 * any function. One thread at a time. */
#pragma once

#include <errno.h>

#include "bpf/probes/allocations.h"
#include "calls/plan/probe_plan.h"

struct allocator_point {
    struct probe_point point;
    enum allocator_call call; /* of an entry */
    bool is_of_freeing;       /* or else of allocating */
};

struct allocator_plan {
    struct code_files files; /* the points have theirs from here */
    ARRAY(struct allocator_point) points;
    bool is_for_settled; /* the code might be copied while a process starts */
};

/* The code of the error for a program in Go alone, whose runtime tells of its heap. */
enum { ALLOCATOR_IS_NOT_NEEDED = EALREADY };

/* Fails unless some allocator's main functions can all be probed. Free the plan in either case. */
bool allocator_plan_make(struct allocator_plan *plan, const struct symbol_sources *sources,
                         pid_t pid, struct error *error);
void allocator_plan_free(struct allocator_plan *plan);
