/* Keeps a sampler up with the tasks that inherit nothing from us, and with CPUs that come and go.
 */
#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "base/clock.h"
#include "session/slots.h"
#include "tasks/members.h"

#define MAINTENANCE_NS NS_PER_S
#define CPU_CHECK_NS (500 * NS_PER_MS)

/* With the collector stopped. */
static void attach_more(struct sampler *sampler, size_t first, const struct id_list *processes)
{
    struct slot *slots = &sampler->slots.items[first];
    struct error error;
    size_t before = slots->sampled->opened.count;
    if (!slots_attach_group(sampler, first, processes, &error) && error.code == EMFILE)
        notes_set(sampler->notes, "newcomers", "new threads are missed: %s", error.cause);
    for (size_t i = 0; i < slots_group_size(sampler, first); i++)
        slots[i].waiting |= slots->sampled->opened.count > before;
}

static void connect_more(struct sampler *sampler)
{
    struct error error;
    if (!sampler_arrange_rings(sampler, &error))
        notes_set(sampler->notes, "newcomers", "new threads are missed: %s", error.cause);
}

static void follow_newcomers(struct sampler *sampler)
{
    CLEANUP(id_list_free) struct id_list newcomers = {0};
    target_find_newcomers(sampler->follower.target, &sampler->examined, &newcomers);
    if (!newcomers.ids.count)
        return;
    collector_stop(&sampler->collector);
    intake_round(&sampler->collector.intake);
    for (size_t i = newcomers.ids.count; i-- > 0;)
        if (task_history_knows_process(sampler_tracker(sampler)->history, newcomers.ids.items[i]))
            ARRAY_REMOVE(newcomers.ids, i, 1);
    for (size_t i = 0; newcomers.ids.count && i < sampler->slots.count;
         i += slots_group_size(sampler, i))
        if (sampler->slots.items[i].sampled)
            attach_more(sampler, i, &newcomers);
    connect_more(sampler);
}

/* Closes what is open for threads that have ended, once their last records have been taken. */
static void drop_ended_threads(struct sampler *sampler)
{
    CLEANUP(id_list_free) struct id_list threads = {0};
    CLEANUP(id_list_free) struct id_list ended = {0};
    ARRAY_EACH(slot, sampler->slots) {
        if (slot->sampled && slot->sampled->per_thread)
            sampled_event_list_threads(slot->sampled, &threads);
    }
    id_list_sort(&threads);
    ARRAY_EACH(thread, threads.ids) {
        if (sched_getscheduler(*thread) < 0 && errno == ESRCH)
            ARRAY_PUSH(ended.ids, *thread);
    }
    if (!ended.ids.count)
        return;
    collector_stop(&sampler->collector);
    intake_round(&sampler->collector.intake);
    ARRAY_EACH(slot, sampler->slots) {
        if (slot->sampled && slot->sampled->per_thread)
            sampled_event_close_threads(slot->sampled, &ended);
    }
    ARRAY_EACH(set, sampler->collector.intake.ring_sets)
        ring_set_prune(*set);
    sampler_resume(sampler);
}

static void follow_threads(struct sampler *sampler)
{
    CLEANUP(id_list_free) struct id_list processes = {0};
    if (!sampler->follower.per_thread && !sampler->focus_follower.per_thread)
        return;
    drop_ended_threads(sampler);
    for (size_t i = 0; i < sampler->slots.count; i += slots_group_size(sampler, i)) {
        const struct slot *slot = &sampler->slots.items[i];
        if (!slot->sampled || !slot->sampled->per_thread)
            continue;
        if (slot->focused) /* it comes last */
            processes.ids.count = 0;
        if (!processes.ids.count)
            slots_list_processes(sampler, slot, &processes);
        collector_stop(&sampler->collector);
        attach_more(sampler, i, &processes);
    }
    connect_more(sampler);
}

/* A CPU that is new has no events, and one that has been offline has dead ones. */
static void follow_cpus(struct sampler *sampler)
{
    struct error error;
    uint64_t stamp = cpus_stamp();
    if (stamp == sampler->cpus_stamp)
        return;
    slots_close(sampler, 0, sampler->slots.count);
    bool opened = slots_open(sampler, &error);
    if (!opened) { /* as when a CPU is still on its way; the next look tries again */
        notes_set(sampler->notes, "cpus", "the CPUs have changed, and some events have stopped: %s",
                  error.cause);
        return;
    }
    struct cpus online;
    char list[256];
    cpus_online(&online);
    cpus_format(&online, list, sizeof list);
    sampler->cpus_stamp = stamp;
    notes_set(sampler->notes, "cpus",
              "CPUs went offline or online (now %s): each change leaves a short gap in the samples",
              list);
}

void sampler_maintain(struct sampler *sampler)
{
    uint64_t now_ns = clock_now_ns();
    if (sampler->stopped || now_ns - sampler->cpus_checked_ns < CPU_CHECK_NS)
        return;
    sampler->cpus_checked_ns = now_ns;
    follow_cpus(sampler);
    follow_threads(sampler);
    if (now_ns - sampler->maintained_ns < MAINTENANCE_NS)
        return;
    sampler->maintained_ns = now_ns;
    if (sampler->follower.per_task && !sampler->follower.per_thread &&
        sampler->follower.target->kind == TARGET_USER)
        follow_newcomers(sampler);
}
