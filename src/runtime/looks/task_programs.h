/* Finds the runtimes that have tasks but no walker, by the program that a process runs. Each file
 * is read once, on a thread of its own. The pipeline's thread. */
#pragma once

#include "base/worker.h"
#include "runtime/runtime.h"

struct task_program {
    struct job job;
    struct program_identity {
        uint64_t device, inode, modified_ns;
    } identity;
    bool is_read;
    size_t users;

    /* Once it is read. */
    const struct runtime *runtime; /* or NULL */
    void *contents;                /* the runtime's own */
    uint64_t code_start;           /* as the linker has it */
    struct runtime_file file;
};

/* Stays where it is once open. */
struct task_programs {
    struct worker reader;
    ARRAY(struct task_program *) list;
};

void task_programs_open(struct task_programs *programs);
void task_programs_close(struct task_programs *programs);

/* NULL if it cannot be opened now. It lasts until it is released. */
struct task_program *task_programs_use(struct task_programs *programs, pid_t pid);
/* Takes NULL. */
void task_programs_release(struct task_program *program);
/* Takes in what has been read, and lets go of what nobody uses. */
void task_programs_update(struct task_programs *programs);
