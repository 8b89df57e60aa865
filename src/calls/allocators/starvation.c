#include "calls/allocators/starvation.h"

#include "base/clock.h"

/* Several periods of a quota. */
#define READING_NS (400 * NS_PER_MS)

enum { MOST_THREADS = 64 };

static struct scheduled_time sum_of_threads(pid_t pid)
{
    CLEANUP(id_list_free) struct id_list threads = {0};
    struct scheduled_time sum = {0};
    procfs_threads(pid, &threads);
    for (size_t i = 0; i < threads.ids.count; i += 1 + threads.ids.count / MOST_THREADS) {
        struct scheduled_time time;
        procfs_scheduled_time(pid, threads.ids.items[i], &time);
        sum.running_ns += time.running_ns;
        sum.queued_ns += time.queued_ns;
    }
    return sum;
}

double starvation_share(struct starvation *starvation, pid_t pid, uint64_t now_ns)
{
    if (now_ns - starvation->read_ns < READING_NS)
        return starvation->share;
    struct scheduled_time before = starvation->sum;
    struct scheduled_time sum = sum_of_threads(pid);
    /* The sums fall when a thread ends, and then say nothing. */
    if (starvation->read_ns && sum.running_ns >= before.running_ns &&
        sum.queued_ns >= before.queued_ns) {
        uint64_t queued_ns = sum.queued_ns - before.queued_ns;
        uint64_t wanted_ns = queued_ns + sum.running_ns - before.running_ns;
        starvation->share =
            (double)queued_ns / (double)MAX(wanted_ns, now_ns - starvation->read_ns);
    }
    starvation->sum = sum;
    starvation->read_ns = now_ns;
    return starvation->share;
}
