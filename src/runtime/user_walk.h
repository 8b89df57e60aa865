/* Runs the runtimes' walkers in user space: on a thread that sleeps, and on a copy of a stack where
 * there is no BPF. One thread at a time. */
#pragma once

#include "bpf/frames.h"
#include "runtime/process_memory.h"
#include "symbolize/dwarf/registers.h"

struct walked_thread {
    uint32_t tid;
    uint64_t thread_pointer; /* or 0 */
    uint64_t sampled_pc;
    __u64 registers[MOST_SAVED_WORDS]; /* as the kernel saves them; 0 if not known */
    bool has_run_on;                   /* so that all there is of its stack is the copy */
    const char *copy;                  /* from the stack pointer on */
    size_t copy_bytes;
    const struct crossings *crossings; /* of the native frames in the copy; or NULL */
    bool wants_callers;
};

struct user_walk;

/* It hands the code that is new to `visit`. The caller frees it. */
struct user_walk *user_walk_create(struct process_memory *memory, frames_visitor *visit,
                                   void *context);
/* NULL if there are no frames; else they last until the next call. */
const struct runtime_stack *user_walk(struct user_walk *own, struct walkers_state *state,
                                      const struct walked_thread *thread,
                                      const struct runtime_program *program);
/* Likewise for frames that belong to no thread, by their addresses. NULL unless all can be read. */
const struct runtime_stack *user_walk_lone_frames(struct user_walk *own,
                                                  struct walkers_state *state,
                                                  const struct runtime_program *program,
                                                  const uint64_t *addresses, size_t count);
