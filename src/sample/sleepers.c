#include "sample/sleepers.h"

#include "base/file.h"
#include "base/pool.h"
#include "base/text.h"
#include "symbolize/kernel.h"
#include "tasks/members.h"

bool thread_is_waiting(pid_t tid)
{
    struct task_status status;
    return procfs_status(tid, &status) && status.state &&
           strchr(status.kernel_thread ? "D" : "DSTtI", status.state);
}

static uint64_t last_user_address(pid_t tid)
{
    char text[256];
    file_read(text, sizeof text, "/proc/%d/syscall", tid);
    const char *last = strrchr(text, ' ');
    return last ? strtoull(last, NULL, 16) : 0;
}

static uint32_t last_cpu(pid_t tid)
{
    enum { FIELDS_AFTER_NAME = 37 };
    char text[1024];
    file_read(text, sizeof text, "/proc/%d/task/%d/stat", tid, tid);
    const char *at = strrchr(text, ')');
    for (int i = 0; at && i < FIELDS_AFTER_NAME; i++)
        at = strchr(at + 1, ' ');
    return at ? (uint32_t)strtoul(at, NULL, 10) : 0;
}

void sleepers_find(struct sleepers *sleepers, const struct target *target,
                   const struct id_list *processes)
{
    CLEANUP(id_list_free) struct id_list threads = {0};
    CLEANUP(pool_free) struct pool names = {0};
    uint32_t start = pool_intern_string(&names, "__sched_text_start");
    uint32_t end = pool_intern_string(&names, "__sched_text_end");
    *sleepers = (struct sleepers){0};
    if (processes)
        target_threads(target, processes, &threads);
    ARRAY_EACH(tid, threads.ids) {
        char name[256];
        if (*tid <= 0 || !thread_is_waiting(*tid))
            continue;
        bool named = file_read(name, sizeof name, "/proc/%d/wchan", *tid) && !text_equal(name, "0");
        /* The id of the name stands in for its address. */
        struct sleeper sleeper = {procfs_process_of(*tid), *tid, last_cpu(*tid),
                                  named ? pool_intern_string(&names, name) : NO_ID,
                                  last_user_address(*tid)};
        if (sleeper.pid > 0 && target_covers_cpu(target, (int)sleeper.cpu))
            ARRAY_PUSH(sleepers->list, sleeper);
    }
    AUTO_FREE uint64_t *addresses = memory_zeroed(names.entries.count, sizeof *addresses);
    kernel_find_addresses(&names, addresses);
    sleepers->scheduler_start = addresses[start];
    sleepers->scheduler_end = addresses[end];
    ARRAY_EACH(sleeper, sleepers->list)
        sleeper->kernel_address =
            sleeper->kernel_address == NO_ID ? 0 : addresses[sleeper->kernel_address];
}

void sleepers_free(struct sleepers *sleepers)
{
    ARRAY_FREE(sleepers->list);
}
