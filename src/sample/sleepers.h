/* The threads of a target that are asleep right now, and where, as /proc tells it. Any thread. */
#pragma once

#include "tasks/target.h"

struct sleeper {
    pid_t pid, tid;
    uint32_t cpu;
    uint64_t kernel_address, user_address; /* of the functions that wait; 0 if unknown */
};

struct sleepers {
    ARRAY(struct sleeper) list;
    /* The scheduler's own code, in which every wait ends; 0 if the addresses are hidden. */
    uint64_t scheduler_start, scheduler_end;
};

/* `processes` are those of a target that is some tasks or a user; NULL finds no thread. */
void sleepers_find(struct sleepers *sleepers, const struct target *target,
                   const struct id_list *processes);
void sleepers_free(struct sleepers *sleepers);

/* A kernel thread that merely has no work is not. */
bool thread_is_waiting(pid_t tid);
