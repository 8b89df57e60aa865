/* Runs the runtimes' walkers in user space, on a thread that sleeps. One thread at a time. */
#pragma once

#include "bpf/frames.h"

struct sleeper_walk;

/* The caller frees it. */
struct sleeper_walk *sleeper_walk_create(struct walkers_state *state);
/* Sleepers of one process that were found at one time share what is read of its memory. */
const struct runtime_stack *sleeper_walk(struct sleeper_walk *own,
                                         const struct keyed_stack *sleeper,
                                         const struct runtime_program *program,
                                         frames_visitor *visit, void *context);
