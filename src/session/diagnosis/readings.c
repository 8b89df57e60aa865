#include "session/diagnosis/readings.h"

#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "tasks/cgroup_search.h"
#include "tasks/members.h"

#define LONG_WAIT_NS (250 * NS_PER_MS)
#define COARSENESS_NS (20 * NS_PER_MS)

enum { EARLY_READINGS = 6, MOST_THREADS = 1000, READINGS_BETWEEN_SEARCHES = 8 };

/* The gaps are a little short of the round times at which batches prompt a reading. */
static const struct pace {
    uint64_t gap_ns, time_for_cost;
} early_pace = {190 * NS_PER_MS, 100}, watchful_pace = {900 * NS_PER_MS, 1000},
  usual_pace = {1900 * NS_PER_MS, 5000};

/* One pass over the target. */
struct walk {
    struct readings *readings;
    bool finds_children;
    struct id_list processes;
    struct read_threads threads;
    struct target_reading *now;
    uint64_t cpu_ns, disk_bytes, threads_ns, busiest_ns, fullest_ns;
    pid_t busiest;
};

static uint64_t growth(uint64_t now, uint64_t before)
{
    return now - MIN(now, before);
}

static void add_children(struct walk *walk, pid_t pid, pid_t tid)
{
    char text[16384];
    char *next = text;
    file_read(text, sizeof text, "/proc/%d/task/%d/children", pid, tid);
    for (pid_t child; (child = (pid_t)strtol(next, &next, 10)) > 0;)
        if (child != getpid() && !id_list_has(&walk->processes, child))
            ARRAY_PUSH(walk->processes.ids, child);
}

static void read_thread(struct walk *walk, pid_t pid, pid_t tid)
{
    const struct read_threads *known = &walk->readings->threads;
    struct scheduled_time time;
    if (!procfs_scheduled_time(pid, tid, &time))
        return;
    struct read_thread now = {tid, time.running_ns, time.queued_ns};
    uint32_t id = TABLE_FIND(known->all, &tid);
    struct read_thread before = id == NO_ID ? (struct read_thread){0} : known->all.items[id];
    id = TABLE_INTERN(walk->threads.all, &tid);
    walk->threads.all.items[id] = now;

    uint64_t ran_ns = growth(now.running_ns, before.running_ns);
    uint64_t queued_ns = growth(now.queued_ns, before.queued_ns);
    walk->threads_ns += ran_ns;
    walk->now->queued_ns += queued_ns;
    walk->fullest_ns = MAX(walk->fullest_ns, ran_ns + queued_ns);
    if (ran_ns > walk->busiest_ns) {
        walk->busiest_ns = ran_ns;
        walk->busiest = tid;
    }
    if (walk->finds_children)
        add_children(walk, pid, tid);
}

static void read_process(struct walk *walk, pid_t pid)
{
    CLEANUP(id_list_free) struct id_list threads = {0};
    struct process_usage usage;
    if (!procfs_usage(pid, &usage))
        return;
    walk->cpu_ns += usage.cpu_ns + usage.children_cpu_ns;
    walk->disk_bytes += procfs_disk_bytes(pid);
    walk->now->private_bytes += procfs_private_bytes(pid);
    procfs_threads(pid, &threads);
    walk->now->threads += (unsigned)threads.ids.count;
    for (size_t i = 0; walk->now->threads <= MOST_THREADS && i < threads.ids.count; i++)
        read_thread(walk, pid, threads.ids.items[i]);
}

static void read_throttling(struct readings *readings, pid_t pid, struct target_reading *now)
{
    if (!readings->cgroup_root[0])
        cgroup_find_root(readings->cgroup_root, sizeof readings->cgroup_root);
    struct throttling before = readings->throttling;
    readings->throttling = throttling_of_process(readings->cgroup_root, pid);
    /* More than the time can hold means another cgroup, whose past is not ours. */
    uint64_t periods = growth(readings->throttling.periods, before.periods);
    if (!before.periods || !readings->count ||
        periods * NS_PER_MS > now->time_ns - readings->last[readings->count - 1].time_ns)
        return;
    now->periods += periods;
    now->throttled_periods +=
        MIN(growth(readings->throttling.throttled_periods, before.throttled_periods), periods);
}

static void read_clients(struct readings *readings, const struct id_list *processes,
                         struct target_reading *now)
{
    /* A server that has just been started does not listen yet. */
    if (now->number % READINGS_BETWEEN_SEARCHES == 0 ||
        (!readings->listeners.count && !(now->number & (now->number - 1))))
        listeners_find(&readings->listeners, processes);
    struct waiting_clients waiting = listeners_count_waiting(&readings->listeners);
    now->may_serve = readings->listeners.may_serve;
    now->waiting_clients += waiting.count;
    now->backlogs += waiting.count > 1 || waiting.longest_ns >= LONG_WAIT_NS;
}

static void keep(struct readings *readings, const struct target_reading *now)
{
    if (!readings->count)
        readings->first = *now;
    if (readings->count == READINGS_KEPT)
        memmove(readings->last, readings->last + 1, --readings->count * sizeof *readings->last);
    readings->last[readings->count++] = *now;
}

static void read_target(struct readings *readings, const struct target *target, uint64_t sampled_ns)
{
    struct target_reading now =
        readings->count ? readings->last[readings->count - 1] : readings->first;
    struct walk walk = {readings, target_is_tree(target) && !target->without_children, .now = &now};
    now.time_ns = clock_now_ns();
    now.number += readings->count > 0;
    now.private_bytes = now.threads = 0;
    ARRAY_EACH(root, target->roots) {
        if (target_root_is_running(target, root))
            ARRAY_PUSH(walk.processes.ids, root->id);
    }
    target_cgroup_processes(target, &walk.processes);
    for (size_t i = 0; i < walk.processes.ids.count && now.threads <= MOST_THREADS; i++)
        read_process(&walk, walk.processes.ids.items[i]);
    if (now.threads && now.threads <= MOST_THREADS) {
        /* The threads' own figure is the finest, but lacks those that have ended. */
        uint64_t coarse_ns =
            MAX(growth(walk.cpu_ns, readings->cpu_ns), growth(sampled_ns, readings->sampled_ns));
        now.running_ns += coarse_ns > walk.threads_ns + COARSENESS_NS ? coarse_ns : walk.threads_ns;
        if (walk.busiest == readings->busiest || now.number == 1)
            now.busiest_ns += walk.busiest_ns;
        now.fullest_ns += walk.fullest_ns;
        now.disk_bytes += growth(walk.disk_bytes, readings->disk_bytes);
        now.cpus = now.cpus ? now.cpus : (unsigned)get_nprocs();
        read_throttling(readings, walk.processes.ids.items[0], &now);
        read_clients(readings, &walk.processes, &now);
        keep(readings, &now);
    } else if (now.threads) {
        readings->count = 0;
    }
    readings->busiest = walk.busiest;
    readings->cpu_ns = walk.cpu_ns;
    readings->disk_bytes = walk.disk_bytes;
    readings->sampled_ns = sampled_ns;
    TABLE_FREE(readings->threads.all);
    readings->threads = walk.threads;
    id_list_free(&walk.processes);
}

double readings_growth(const struct target_reading *from, const struct target_reading *to)
{
    return ((double)to->private_bytes - (double)from->private_bytes) /
           seconds_from_ns(to->time_ns - from->time_ns);
}

/* The first few come sooner, for a short run and for a screen that has just opened. So do those
 * after a sign that takes several readings to confirm. */
static struct pace pace_after(const struct readings *readings)
{
    if (!readings->count)
        return usual_pace;
    if (readings->count < EARLY_READINGS)
        return early_pace;
    const struct target_reading *last = &readings->last[readings->count - 1];
    return last->backlogs > last[-1].backlogs || readings_growth(last - 1, last) >= LEAST_GROWTH
               ? watchful_pace
               : usual_pace;
}

void readings_take(struct readings *readings, const struct target *target, uint64_t sampled_ns)
{
    if (!target_is_tree(target) && target->kind != TARGET_CGROUPS)
        return;
    uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    read_target(readings, target, sampled_ns);
    uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    struct pace pace = pace_after(readings);
    readings->due_ns = clock_now_ns() + MAX(pace.gap_ns, cost_ns * pace.time_for_cost);
}

void readings_zero(struct readings *readings)
{
    if (readings->count)
        readings->first = readings->last[readings->count - 1];
}

void readings_free(struct readings *readings)
{
    TABLE_FREE(readings->threads.all);
    listeners_close(&readings->listeners);
}
