/* Keeps inherited probes in a process whose threads come and go, on Linux before 6.12. There the
 * threads of a child swap their events, and the kernel takes the breakpoints out once an event of a
 * thread that has ended is all that is left. One thread at a time. */
#pragma once

#include "base/notes.h"
#include "calls/probe_definition.h"
#include "tasks/procfs.h"

struct kept_process {
    pid_t pid, tid;
    int event, twin;
};

/* Zeroed, but for its ids, it keeps none. */
struct probe_keeper {
    struct probe_ids ids;
    ARRAY(struct kept_process) processes; /* by id */
    bool has_begun;
};

/* Call it often, with all processes of the target. Does nothing on newer kernels. */
void probe_keeper_follow(struct probe_keeper *keeper, const struct id_list *processes,
                         struct notes *notes);
void probe_keeper_free(struct probe_keeper *keeper);
