/* Opens and closes the sampler's groups of events, until they are those that are wanted. */
#include <errno.h>

#include "base/clock.h"
#include "event/tracing.h"
#include "session/sampler_parts.h"
#include "tasks/members.h"

void sampler_resume(struct sampler *sampler)
{
    struct error error;
    if (!sampler->started || sampler->stopped)
        collector_stay_stopped(&sampler->collector);
    else if (!collector_start(&sampler->collector, &error))
        notes_set(sampler->notes, "collector", "sampling has stopped: %s", error.cause);
}

void sampler_finish_stacks(struct sampler *sampler)
{
    uint64_t patience_ns = sampler->sampling.patience_ns;
    pipeline_finish_stacks(&sampler->pipeline, patience_ns ? clock_now_ns() + patience_ns : 0);
}

static void list_process(void *context, int32_t pid, int32_t tid)
{
    struct id_list *list = context;
    (void)tid;
    if (pid > 0 && !(list->ids.count && ARRAY_LAST(list->ids) == pid))
        ARRAY_PUSH(list->ids, pid);
}

void sampler_list_members(struct sampler *sampler, bool of_focus, struct id_list *members)
{
    if (!of_focus && target_is_tree(sampler->follower.target) &&
        !sampler->follower.target->without_children) {
        collector_stop(&sampler->collector);
        pipeline_round(&sampler->pipeline, false);
        task_history_each_thread(sampler->pipeline.tracker.history, list_process, members);
        sampler_resume(sampler);
        id_list_sort(members);
    }
    target_processes(of_focus ? &sampler->focus : sampler->follower.target, members);
}

struct follower *sampler_follower_of(struct sampler *sampler, const struct event_group *group)
{
    return group->focus ? &sampler->focus_follower : &sampler->follower;
}

void sampler_start_waits(struct sampler *sampler)
{
    CLEANUP(id_list_free) struct id_list members = {0};
    sampler_list_members(sampler, false, &members);
    collector_stop(&sampler->collector);
    off_cpu_start(sampler->off_cpu, &members, sampler->follower.command_held);
}

/* A task belongs to no thread and no CPU, and has no part in the time of a thread's clock. */
static struct parked_tasks *open_parked_tasks(struct sampler *sampler,
                                              const struct event_group *group)
{
    const struct target *target = sampler->follower.target;
    ARRAY_EACH(member, group->members) {
        if (!event_is_wall_clock(&member->event) && target->kind != TARGET_THREADS &&
            !target->has_cpus)
            return parked_tasks_open(&sampler->pipeline, member->id);
    }
    return NULL;
}

static void close_parked_tasks(struct sampler *sampler)
{
    parked_tasks_note(sampler->parked, sampler->notes);
    parked_tasks_close(sampler->parked);
    sampler->parked = NULL;
}

static bool open_waits(struct sampler *sampler, const struct event_group *group,
                       struct error *error)
{
    struct sampling sampling = sampler->sampling;
    struct off_cpu_request request = {&group->members.items->event,
                                      .target = sampler->follower.target, .sampling = &sampling};
    sampling.stacks = group->members.items->stacks;
    ARRAY_EACH(member, group->members) {
        sampler->wait_attrs[request.id_count] = waiting_attr(&member->event);
        request.ids[request.id_count++] = member->id;
    }
    collector_stop(&sampler->collector);
    request.parked = sampler->parked = open_parked_tasks(sampler, group);
    sampler->off_cpu = off_cpu_open(&request, &sampler->pipeline, error);
    if (!sampler->off_cpu)
        close_parked_tasks(sampler);
    if (sampler->parked)
        collector_watch(&sampler->collector, parked_tasks_descriptor(sampler->parked));
    struct error hazard = {0};
    if (sampler->off_cpu && !tracing_may_read_user_memory(&hazard))
        notes_set(sampler->notes, "wait stacks",
                  "waits follow frame pointers only, and their stacks are not copied: %s",
                  hazard.cause);
    if (sampler->off_cpu)
        collector_watch(&sampler->collector, off_cpu_descriptor(sampler->off_cpu));
    if (sampler->off_cpu && sampler->started)
        sampler_start_waits(sampler);
    sampler_resume(sampler);
    return sampler->off_cpu != NULL;
}

static void aim_waits(struct sampler *sampler, const struct event_group *group,
                      const struct sampler_state *state)
{
    CLEANUP(id_list_free) struct id_list members = {0};
    pid_t focus = 0;
    ARRAY_EACH(member, group->members)
        focus = member->id == state->ranked ? state->focus : focus;
    sampler_list_members(sampler, false, &members);
    collector_stop(&sampler->collector);
    off_cpu_set_copying(sampler->off_cpu, state->stacks == STACKS_UNWOUND, focus, &members);
    sampler_resume(sampler);
}

static bool open_focus(struct sampler *sampler, pid_t pid, struct error *error)
{
    if (sampler->focus_follower.target)
        return true;
    /* A process that has ended keeps its rows, and needs no events. */
    target_open_alone(&sampler->focus, pid);
    bool opened = follower_open(&sampler->focus_follower, &sampler->focus,
                                sampler->sampling.without_bpf, sampler->notes, error);
    sampler->focus_follower.per_thread |= sampler->follower.per_thread;
    sampler->focus_follower.frames = sampler->follower.frames;
    return opened;
}

void sampler_close_focus(struct sampler *sampler)
{
    follower_close(&sampler->focus_follower);
    sampler->focus_follower = (struct follower){0};
    target_close(&sampler->focus);
}

static bool is_open(const struct sampler *sampler, const struct event_group *group)
{
    return group->kind == GROUP_OF_WAITS ? sampler->off_cpu != NULL : event_group_has_rings(group);
}

static bool open_group(struct sampler *sampler, struct event_group *group, struct error *error)
{
    CLEANUP(id_list_free) struct id_list members = {0};
    struct group_setting setting = {sampler_follower_of(sampler, group), &sampler->sampling,
                                    sampler->notes, sampler->started};
    if (group->kind == GROUP_OF_WAITS)
        return open_waits(sampler, group, error);
    if (event_group_following(group, setting.follower) != FOLLOW_PER_CPU)
        sampler_list_members(sampler, group->focus, &members);
    if (!event_group_open(group, &setting, &members, error))
        return false;
    collector_stop(&sampler->collector);
    ARRAY_EACH(sampled, group->opened)
        ring_reader_add(&sampler->rings, *sampled);
    sampler_resume(sampler);
    return true;
}

static void close_group(struct sampler *sampler, struct event_group *group, uint64_t end_ns)
{
    collector_stop(&sampler->collector);
    if (group->kind == GROUP_OF_WAITS && sampler->off_cpu) {
        off_cpu_stop(sampler->off_cpu, end_ns);
        parked_tasks_stop(sampler->parked);
        sampler_finish_stacks(sampler);
        off_cpu_close(sampler->off_cpu);
        sampler->off_cpu = NULL;
        close_parked_tasks(sampler);
    }
    for (size_t i = group->opened.count; i-- > 0;)
        ring_reader_remove(&sampler->rings, group->opened.items[i]);
    event_group_close(group);
    sampler_resume(sampler);
}

void sampler_close_groups(struct sampler *sampler, bool (*is_meant)(const struct event_group *))
{
    uint64_t now_ns = clock_now_ns(); /* the collector can be slow to stop */
    ARRAY_EACH(group, sampler->groups.list) {
        for (size_t i = 0; is_meant(group) && i < group->opened.count; i++)
            if (group->kind != GROUP_OF_METADATA)
                sampled_event_enable(group->opened.items[i], false);
    }
    for (size_t i = sampler->groups.list.count; i-- > 0;)
        if (is_meant(&sampler->groups.list.items[i]))
            close_group(sampler, &sampler->groups.list.items[i], now_ns);
}

static bool follows_tasks(const struct event_group *group)
{
    return event_group_has_rings(group) && group->opened.items[0]->per_task;
}

bool sampler_arrange_rings(struct sampler *sampler, struct error *error)
{
    const struct event_group *last = &ARRAY_LAST(sampler->groups.list);
    collector_stop(&sampler->collector);
    bool arranged = ring_layout_arrange(&sampler->layout, error);
    if (arranged && last->focus && event_group_has_rings(last))
        ring_reader_focus(&sampler->rings, last->opened.items[0], last->focus);
    sampler_resume(sampler);
    return arranged;
}

/* Returns the group that failed, or NULL. */
static struct event_group *open_closed(struct sampler *sampler, struct error *error)
{
    ARRAY_EACH(group, sampler->groups.list) {
        if (is_open(sampler, group))
            continue;
        if ((group->focus && !open_focus(sampler, group->focus, error)) ||
            !open_group(sampler, group, error)) {
            sampler_arrange_rings(sampler, &(struct error){0});
            return group;
        }
    }
    return sampler_arrange_rings(sampler, error) ? NULL : &ARRAY_LAST(sampler->groups.list);
}

bool sampler_open_groups(struct sampler *sampler, struct error *error)
{
    struct event_group *failed = open_closed(sampler, error);
    if (!failed || error->code != EMFILE ||
        !follower_economize(sampler_follower_of(sampler, failed)))
        return !failed;
    if (failed->focus)
        close_group(sampler, failed, clock_now_ns());
    else
        sampler_close_groups(sampler, follows_tasks);
    return !open_closed(sampler, error);
}

static void take_over(struct event_group *wanted, struct event_group *group)
{
    wanted->opened = group->opened;
    memset(&group->opened, 0, sizeof group->opened);
    for (size_t i = 0; i < wanted->opened.count; i++) {
        struct sampled_event *sampled = wanted->opened.items[i];
        bool paused = wanted->members.items[i].paused;
        if (sampled->paused != paused && !sampled->waiting)
            sampled_event_enable(sampled, !paused);
        sampled->paused = paused;
    }
}

/* The event for the metadata has been opened anew, so /proc must fill in what it has missed. */
static void follow_data(struct sampler *sampler, bool addresses)
{
    struct tracker *tracker = &sampler->pipeline.tracker;
    if (addresses == task_history_keeps_data(tracker->history))
        return;
    collector_stop(&sampler->collector);
    task_history_keep_data(tracker->history, addresses);
    if (sampler->started)
        tracker_doubt(tracker);
    sampler_resume(sampler);
}

bool sampler_change_to(struct sampler *sampler, const struct sampler_state *state,
                       struct error *error)
{
    struct sampler_state whole = *state;
    whole.fault_period = sampler->fault_period;
    struct group_list planned =
        group_plan(&whole, &sampler->sampling, sampler->follower.target, sampler->notes);
    ARRAY_EACH(group, sampler->groups.list) {
        struct event_group *wanted = planned.list.items;
        while (wanted <= &ARRAY_LAST(planned.list) && !event_group_serves_as(group, wanted))
            wanted++;
        if (wanted <= &ARRAY_LAST(planned.list)) {
            take_over(wanted, group);
        } else {
            close_group(sampler, group, clock_now_ns());
            if (group->focus)
                sampler_close_focus(sampler);
        }
        event_group_free(group);
    }
    ARRAY_FREE(sampler->groups.list);
    sampler->groups = planned;
    sampler_close_heap(sampler, state);
    sampler_open_heap(sampler, state);
    if (!sampler_open_groups(sampler, error))
        return false;
    follow_data(sampler, state->addresses);
    ARRAY_EACH(group, sampler->groups.list) {
        if (group->kind == GROUP_OF_WAITS)
            aim_waits(sampler, group, state);
    }
    return true;
}
