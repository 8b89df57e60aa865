#include "calls/probe_keeper.h"

#include <unistd.h>

#include "perf/open.h"

static int open_own(uint64_t id, pid_t tid)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_TRACEPOINT, .size = sizeof attr, .config = id, .disabled = 1};
    return event_open_sparing(&attr, (struct scope){SCOPE_TASK, tid}, -1, -1);
}

static void release(struct kept_process *process)
{
    cleanup_descriptor(&process->event);
    cleanup_descriptor(&process->twin);
}

/* An event that is not inherited is never swapped. The twin, which has no inherited events at all,
 * also brings back the breakpoints that have already gone. */
void probe_keeper_follow(struct probe_keeper *keeper, const struct id_list *processes,
                         struct notes *notes)
{
    for (size_t i = keeper->processes.count; i-- > 0;) {
        if (procfs_has_left(keeper->processes.items[i].tid)) {
            release(&keeper->processes.items[i]);
            ARRAY_REMOVE(keeper->processes, i, 1);
        }
    }
    for (size_t i = 0; keeper->ids.twin && i < processes->ids.count; i++) {
        pid_t pid = processes->ids.items[i];
        size_t at = ARRAY_PARTITION(keeper->processes, each, each->pid < pid);
        struct task_status status;
        if ((at < keeper->processes.count && keeper->processes.items[at].pid == pid) ||
            pid == getpid() || !procfs_status(pid, &status))
            continue;
        pid_t tid = procfs_running_thread(pid);
        int event = open_own(keeper->ids.event, tid);
        ARRAY_INSERT(keeper->processes, at,
                     (struct kept_process){pid, tid, event, open_own(keeper->ids.twin, tid)});
        if (keeper->has_begun && status.threads > 1)
            notes_set(notes, "threads of a child",
                      "before Linux 6.12, a new process that ends threads in its first moments can "
                      "lose the hits of its probes in those");
    }
    keeper->has_begun = true;
}

void probe_keeper_free(struct probe_keeper *keeper)
{
    ARRAY_EACH(process, keeper->processes)
        release(process);
    ARRAY_FREE(keeper->processes);
}
