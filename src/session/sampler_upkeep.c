/* Follows what comes while the sampler runs: processes, threads and CPUs. */
#include <errno.h>

#include "base/clock.h"
#include "session/sampler_parts.h"
#include "tasks/members.h"

#define NEWCOMER_CHECK_NS NS_PER_S
#define MAINTENANCE_NS (500 * NS_PER_MS)

static void attach_more(struct sampler *sampler, struct event_group *group,
                        const struct id_list *processes)
{
    struct error error;
    collector_stop(&sampler->collector);
    if (!event_group_attach(group, sampler_follower_of(sampler, group), processes, &error) &&
        error.code == EMFILE)
        notes_set(sampler->notes, "newcomers", "new threads are missed: %s", error.cause);
}

static void connect_more(struct sampler *sampler)
{
    struct error error;
    if (!sampler_arrange_rings(sampler, &error))
        notes_set(sampler->notes, "newcomers", "new threads are missed: %s", error.cause);
}

/* The user's processes that have appeared, and inherited nothing from us. */
static void follow_newcomers(struct sampler *sampler)
{
    CLEANUP(id_list_free) struct id_list newcomers = {0};
    target_find_newcomers(sampler->follower.target, &sampler->examined, &newcomers);
    if (!newcomers.ids.count)
        return;
    collector_stop(&sampler->collector);
    pipeline_round(&sampler->pipeline, false);
    for (size_t i = newcomers.ids.count; i-- > 0;)
        if (task_history_knows_process(sampler->pipeline.tracker.history, newcomers.ids.items[i]))
            ARRAY_REMOVE(newcomers.ids, i, 1);
    ARRAY_EACH(group, sampler->groups.list) {
        if (newcomers.ids.count && event_group_has_rings(group) && !group->focus)
            attach_more(sampler, group, &newcomers);
    }
    connect_more(sampler);
}

static void follow_threads(struct sampler *sampler)
{
    CLEANUP(id_list_free) struct id_list ended = {0};
    CLEANUP(id_list_free) struct id_list processes = {0};
    bool any = false;
    ring_reader_find_ended(&sampler->rings, &ended);
    if (ended.ids.count) {
        collector_stop(&sampler->collector);
        ring_reader_close_threads(&sampler->rings, &ended);
        sampler_resume(sampler);
    }
    ARRAY_EACH(group, sampler->groups.list) {
        if (!event_group_has_rings(group) ||
            !sampled_event_misses_new_threads(group->opened.items[0]))
            continue;
        if (group->focus)
            processes.ids.count = 0;
        if (!processes.ids.count)
            sampler_list_members(sampler, group->focus, &processes);
        attach_more(sampler, group, &processes);
        any = true;
    }
    if (any)
        connect_more(sampler);
}

/* A CPU that is new has no events, and one that has been offline has dead ones. */
static void follow_cpus(struct sampler *sampler)
{
    struct error error;
    uint64_t stamp = cpus_stamp();
    if (stamp == sampler->cpus_stamp)
        return;
    sampler_close_groups(sampler, event_group_has_rings);
    if (!sampler_open_groups(sampler, &error)) {
        /* As when a CPU is still on its way; we try again. */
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
    if (!sampler->stopped)
        sampler_follow_runtimes(sampler);
    sampler_maintain_heap(sampler);
    if (sampler->stopped || now_ns - sampler->maintained_ns < MAINTENANCE_NS)
        return;
    sampler->maintained_ns = now_ns;
    follow_cpus(sampler);
    follow_threads(sampler);
    if (now_ns - sampler->newcomers_checked_ns < NEWCOMER_CHECK_NS)
        return;
    sampler->newcomers_checked_ns = now_ns;
    if (sampler->follower.per_task && !sampler->follower.per_thread &&
        sampler->follower.target->kind == TARGET_USER)
        follow_newcomers(sampler);
}

uint64_t sampler_cpus_stamp(const struct sampler *sampler)
{
    return sampler->cpus_stamp;
}
