#include "session/sampler.h"

#include <errno.h>

#include "base/clock.h"
#include "event/records/records.h"
#include "event/tracing.h"
#include "sample/collector.h"
#include "sample/off_cpu.h"
#include "sample/ring_layout.h"
#include "session/group_plan.h"
#include "session/python_start.h"
#include "tasks/members.h"

#define NEWCOMER_CHECK_NS NS_PER_S
#define MAINTENANCE_NS (500 * NS_PER_MS)
/* Each Python that a target starts shows its interpreter until the next round. */
#define PYTHON_SLEEP_NS (50 * NS_PER_MS)

struct sampler {
    struct sampling sampling;
    struct notes *notes;
    struct follower follower;
    struct target focus; /* of a focused copy */
    struct follower focus_follower;

    struct sampler_state state;
    struct group_list groups;             /* the first is for the metadata */
    struct off_cpu *off_cpu;              /* while its group is open */
    struct perf_event_attr wait_attrs[2]; /* of that group's members */

    struct pipeline pipeline;
    struct ring_reader rings;
    struct ring_layout layout;
    struct collector collector;

    bool started, stopped;
    uint64_t maintained_ns, newcomers_checked_ns;
    uint64_t cpus_stamp;     /* of the CPUs that the events were opened on */
    struct id_list examined; /* at the last look for a user's new processes */
};

/* Starts the collector again after collector_stop(), if sampling is under way. It runs between the
 * steps of a change, as opening events can take longer than the rings last. */
static void resume(struct sampler *sampler)
{
    struct error error;
    if (!sampler->started || sampler->stopped)
        collector_stay_stopped(&sampler->collector);
    else if (!collector_start(&sampler->collector, &error))
        notes_set(sampler->notes, "collector", "sampling has stopped: %s", error.cause);
}

static void finish_stacks(struct sampler *sampler)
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

/* The processes that a group is for: those named, and the descendants that records have told of. */
static void list_members(struct sampler *sampler, bool of_focus, struct id_list *members)
{
    if (!of_focus && target_is_tree(sampler->follower.target)) {
        collector_stop(&sampler->collector);
        pipeline_round(&sampler->pipeline, false);
        task_history_each_thread(sampler->pipeline.tracker.history, list_process, members);
        resume(sampler);
        id_list_sort(members);
    }
    target_processes(of_focus ? &sampler->focus : sampler->follower.target, members);
}

static struct follower *follower_of(struct sampler *sampler, const struct event_group *group)
{
    return group->focus ? &sampler->focus_follower : &sampler->follower;
}

static void start_waits(struct sampler *sampler)
{
    CLEANUP(id_list_free) struct id_list members = {0};
    list_members(sampler, false, &members);
    collector_stop(&sampler->collector);
    off_cpu_start(sampler->off_cpu, &members, sampler->follower.command_held);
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
    sampler->off_cpu = off_cpu_open(&request, &sampler->pipeline, error);
    if (sampler->off_cpu)
        collector_watch(&sampler->collector, off_cpu_descriptor(sampler->off_cpu));
    if (sampler->off_cpu && sampler->started)
        start_waits(sampler);
    resume(sampler);
    return sampler->off_cpu != NULL;
}

static void aim_waits(struct sampler *sampler, const struct event_group *group,
                      const struct sampler_state *state)
{
    CLEANUP(id_list_free) struct id_list members = {0};
    pid_t focus = 0;
    ARRAY_EACH(member, group->members)
        focus = member->id == state->ranked ? state->focus : focus;
    list_members(sampler, false, &members);
    collector_stop(&sampler->collector);
    off_cpu_set_copying(sampler->off_cpu, state->stacks == STACKS_UNWOUND, focus, &members);
    resume(sampler);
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
    sampler->focus_follower.python = sampler->follower.python;
    return opened;
}

static void close_focus(struct sampler *sampler)
{
    follower_close(&sampler->focus_follower);
    sampler->focus_follower = (struct follower){0};
    target_close(&sampler->focus);
}

static bool is_open(const struct sampler *sampler, const struct event_group *group)
{
    return group->kind == GROUP_OF_WAITS ? sampler->off_cpu != NULL : group->opened.count > 0;
}

static bool open_group(struct sampler *sampler, struct event_group *group, struct error *error)
{
    CLEANUP(id_list_free) struct id_list members = {0};
    struct group_setting setting = {follower_of(sampler, group), &sampler->sampling, sampler->notes,
                                    sampler->started};
    if (group->kind == GROUP_OF_WAITS)
        return open_waits(sampler, group, error);
    if (event_group_following(group, setting.follower) != FOLLOW_PER_CPU)
        list_members(sampler, group->focus, &members);
    if (!event_group_open(group, &setting, &members, error))
        return false;
    collector_stop(&sampler->collector);
    ARRAY_EACH(sampled, group->opened)
        ring_reader_add(&sampler->rings, *sampled);
    resume(sampler);
    return true;
}

static void close_group(struct sampler *sampler, struct event_group *group)
{
    collector_stop(&sampler->collector);
    if (group->kind == GROUP_OF_WAITS && sampler->off_cpu) {
        off_cpu_stop(sampler->off_cpu);
        finish_stacks(sampler);
        off_cpu_close(sampler->off_cpu);
        sampler->off_cpu = NULL;
    }
    for (size_t i = group->opened.count; i-- > 0;)
        ring_reader_remove(&sampler->rings, group->opened.items[i]);
    event_group_close(group);
    resume(sampler);
}

/* All stop at one moment, and the metadata last. */
static void close_groups(struct sampler *sampler, bool (*is_meant)(const struct event_group *))
{
    ARRAY_EACH(group, sampler->groups.list) {
        for (size_t i = 0; is_meant(group) && i < group->opened.count; i++)
            if (group->kind != GROUP_OF_METADATA)
                sampled_event_enable(group->opened.items[i], false);
    }
    for (size_t i = sampler->groups.list.count; i-- > 0;)
        if (is_meant(&sampler->groups.list.items[i]))
            close_group(sampler, &sampler->groups.list.items[i]);
}

static bool is_any(const struct event_group *group)
{
    return group != NULL;
}

static bool has_rings(const struct event_group *group)
{
    return group->opened.count > 0;
}

static bool follows_tasks(const struct event_group *group)
{
    return has_rings(group) && group->opened.items[0]->per_task;
}

static bool arrange_rings(struct sampler *sampler, struct error *error)
{
    const struct event_group *last = &ARRAY_LAST(sampler->groups.list);
    collector_stop(&sampler->collector);
    bool arranged = ring_layout_arrange(&sampler->layout, error);
    if (arranged && last->focus && has_rings(last))
        ring_reader_focus(&sampler->rings, last->opened.items[0], last->focus);
    resume(sampler);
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
            arrange_rings(sampler, &(struct error){0});
            return group;
        }
    }
    return arrange_rings(sampler, error) ? NULL : &ARRAY_LAST(sampler->groups.list);
}

/* Opens every group that is closed, and gives it rings. */
static bool open_groups(struct sampler *sampler, struct error *error)
{
    struct event_group *failed = open_closed(sampler, error);
    if (!failed || error->code != EMFILE || !follower_economize(follower_of(sampler, failed)))
        return !failed;
    if (failed->focus)
        close_group(sampler, failed);
    else
        close_groups(sampler, follows_tasks);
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
    resume(sampler);
}

static bool change_to(struct sampler *sampler, const struct sampler_state *state,
                      struct error *error)
{
    struct group_list planned =
        group_plan(state, &sampler->sampling, sampler->follower.target, sampler->notes);
    ARRAY_EACH(group, sampler->groups.list) {
        struct event_group *wanted = planned.list.items;
        while (wanted <= &ARRAY_LAST(planned.list) && !event_group_serves_as(group, wanted))
            wanted++;
        if (wanted <= &ARRAY_LAST(planned.list)) {
            take_over(wanted, group);
        } else {
            close_group(sampler, group);
            if (group->focus)
                close_focus(sampler);
        }
        event_group_free(group);
    }
    ARRAY_FREE(sampler->groups.list);
    sampler->groups = planned;
    if (!open_groups(sampler, error))
        return false;
    follow_data(sampler, state->addresses);
    ARRAY_EACH(group, sampler->groups.list) {
        if (group->kind == GROUP_OF_WAITS)
            aim_waits(sampler, group, state);
    }
    return true;
}

bool sampler_apply(struct sampler *sampler, const struct sampler_state *wanted, struct error *error)
{
    struct error second;
    if (!group_plan_check(wanted, error))
        return false;
    if (!change_to(sampler, wanted, error)) {
        if (!change_to(sampler, &sampler->state, &second))
            notes_set(sampler->notes, "collector", "some events have stopped: %s", second.cause);
        return false;
    }
    ARRAY_FREE(sampler->state.events);
    sampler->state = *wanted;
    memset(&sampler->state.events, 0, sizeof sampler->state.events);
    ARRAY_APPEND(sampler->state.events, wanted->events.items, wanted->events.count);
    return true;
}

static bool is_inherited(const struct event_group *group)
{
    return group->kind == GROUP_OF_SAMPLES && has_rings(group) &&
           group->opened.items[0]->attrs[0].inherit;
}

static void follow_python(struct sampler *sampler)
{
    struct error error;
    struct python *python = sampler->pipeline.python;
    if (python)
        python_update_notes(python, sampler->notes);
    if (!python || !python_is_wanted(python))
        return;
    struct python_probe *probe =
        python_load_or_note(python, sampler->sampling.without_bpf, sampler->notes);
    collector_stop(&sampler->collector);
    python_use(python, probe);
    if (probe) {
        sampler->follower.python = sampler->focus_follower.python = probe;
        sampler->pipeline.is_plain = false;
        collector_watch(&sampler->collector, python_probe_descriptor(probe));
        if (target_is_tree(sampler->follower.target))
            sampler->collector.longest_sleep_ns = PYTHON_SLEEP_NS;
    }
    resume(sampler);
    if (!probe || !sampler->started)
        return;
    close_groups(sampler, is_inherited);
    ARRAY_EACH(group, sampler->groups.list) {
        ARRAY_EACH(sampled, group->opened)
            follower_add_python(&sampler->follower, *sampled, 0);
    }
    if (!open_groups(sampler, &error))
        notes_set(sampler->notes, "collector", "some events have stopped: %s", error.cause);
}

struct sampler *sampler_open(struct target *target, const struct sampling *sampling,
                             const struct pipeline_setup *setup, struct notes *notes,
                             struct error *error)
{
    struct sampler *sampler = memory_zeroed(1, sizeof *sampler);
    sampler->sampling = *sampling;
    sampler->notes = notes;
    sampler->state.addresses = sampling->details.addresses;
    pipeline_open(&sampler->pipeline, setup);
    ring_reader_open(&sampler->rings, &sampler->pipeline);
    rights_raise_limits();
    sampler->cpus_stamp = cpus_stamp();
    bool opened =
        collector_open(&sampler->collector, &sampler->pipeline, sampling->batch_interval_ns, error);
    sampler->layout = (struct ring_layout){&sampler->rings, &sampler->sampling, notes,
                                           sampler->collector.epoll, .lockable_pages = SIZE_MAX};
    if (!opened ||
        !follower_open(&sampler->follower, target, sampling->without_bpf, notes, error) ||
        !change_to(sampler, &sampler->state, error)) {
        sampler_close(sampler);
        return NULL;
    }
    sampler->pipeline.tracker.members_only = sampler->follower.filter && target_is_tree(target);
    sampler->pipeline.tracker.inherited = sampler->follower.per_task;
    if (sampler->pipeline.python) {
        sampler->pipeline.python->finder.wants_probe =
            sampling->expects_python && sampler->follower.filter;
        python_search_target(sampler->pipeline.python, target);
        follow_python(sampler);
    }
    return sampler;
}

void sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    sampler->sampling.patience_ns = 1; /* nobody will read the last samples */
    sampler_stop(sampler);
    collector_close(&sampler->collector);
    ring_reader_close(&sampler->rings);
    pipeline_close(&sampler->pipeline);
    ARRAY_EACH(group, sampler->groups.list)
        event_group_free(group);
    ARRAY_FREE(sampler->groups.list);
    ARRAY_FREE(sampler->state.events);
    id_list_free(&sampler->examined);
    free(sampler);
}

bool sampler_fit_event(const struct sampler *sampler, struct event *event, struct error *error)
{
    if (event_times_waits(event) && !sampler->sampling.without_bpf && tracing_try())
        return tracing_explain(event->name, tracing_try(), error);
    if (event_times_waits(event))
        return true;
    /* The first event must take them, and any other does if it is of a kind that can. */
    uint64_t asked = sampler->sampling.branch_type;
    if (asked && !event_name_is_helper(event->name) &&
        (!sampler->state.events.count || event_is_hardware(event)))
        event->branch_type = asked;
    return follower_fit_event(&sampler->follower, event, error) &&
           (!event->branch_type || event_check_branches(event, error));
}

const struct perf_event_attr *sampler_attr(const struct sampler *sampler, uint16_t id)
{
    ARRAY_EACH(group, sampler->groups.list) {
        for (size_t i = 0; group->kind == GROUP_OF_WAITS && i < group->members.count; i++)
            if (group->members.items[i].id == id)
                return &sampler->wait_attrs[i];
    }
    ARRAY_EACH(group, sampler->groups.list) {
        ARRAY_EACH(sampled, group->opened) {
            if (!(*sampled)->metadata && (*sampled)->id == id)
                return &(*sampled)->attrs[0];
        }
    }
    return NULL;
}

bool sampler_start(struct sampler *sampler, struct error *error)
{
    struct target *target = sampler->follower.target;
    sampler->layout.maps_rings = true;
    if (!open_groups(sampler, error))
        return false;
    /* The metadata first, so that no mapping falls between /proc and the records. */
    ARRAY_EACH(group, sampler->groups.list) {
        ARRAY_EACH(sampled, group->opened) {
            (*sampled)->waiting = false;
            (*sampled)->has_run = true;
            if (!(*sampled)->attrs[0].enable_on_exec)
                sampled_event_enable(*sampled, true);
        }
        for (size_t i = 0; group->kind == GROUP_OF_METADATA && i < target->roots.count; i++)
            tracker_discover(&sampler->pipeline.tracker,
                             procfs_process_of(target->roots.items[i].id));
    }
    if (sampler->off_cpu)
        start_waits(sampler);
    sampler->started = sampler->layout.started = true;
    sampler->follower.command_held = false;
    return collector_start(&sampler->collector, error) &&
           (!target->command.pid || command_release(&target->command, error));
}

static void attach_more(struct sampler *sampler, struct event_group *group,
                        const struct id_list *processes)
{
    struct error error;
    collector_stop(&sampler->collector);
    if (!event_group_attach(group, follower_of(sampler, group), processes, &error) &&
        error.code == EMFILE)
        notes_set(sampler->notes, "newcomers", "new threads are missed: %s", error.cause);
}

static void connect_more(struct sampler *sampler)
{
    struct error error;
    if (!arrange_rings(sampler, &error))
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
        if (newcomers.ids.count && has_rings(group) && !group->focus)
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
        resume(sampler);
    }
    ARRAY_EACH(group, sampler->groups.list) {
        if (!has_rings(group) || !sampled_event_misses_new_threads(group->opened.items[0]))
            continue;
        if (group->focus)
            processes.ids.count = 0;
        if (!processes.ids.count)
            list_members(sampler, group->focus, &processes);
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
    close_groups(sampler, has_rings);
    if (!open_groups(sampler, &error)) { /* as when a CPU is still on its way; we try again */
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
        follow_python(sampler);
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

bool sampler_flush(struct sampler *sampler)
{
    collector_stop(&sampler->collector);
    bool published = collector_flush(&sampler->collector);
    resume(sampler);
    return published;
}

void sampler_restart_sink(struct sampler *sampler, void (*change)(void *context), void *context)
{
    collector_stop(&sampler->collector);
    finish_stacks(sampler);
    change(context);
    sampler->pipeline.last_word_told = 0;
    tracker_tell_again(&sampler->pipeline.tracker);
    resume(sampler);
}

void sampler_stop(struct sampler *sampler)
{
    sampler->stopped = true;
    close_groups(sampler, is_any);
    finish_stacks(sampler);
    if (sampler->pipeline.python)
        python_update_notes(sampler->pipeline.python, sampler->notes);
    follower_close(&sampler->follower);
    close_focus(sampler);
}

struct histogram *sampler_histogram(const struct sampler *sampler)
{
    return sampler->pipeline.histogram;
}

int sampler_bell(const struct sampler *sampler)
{
    return sampler->collector.batch_bell;
}

const char *sampler_method(const struct sampler *sampler)
{
    const struct target *target = sampler->follower.target;
    bool filtered = target->kind != TARGET_SYSTEM && target->kind != TARGET_CGROUPS;
    if (sampler->follower.per_task && sampler->follower.per_thread)
        return "thread";
    return sampler->follower.per_task ? "inherit" : filtered ? "bpf" : "cpu";
}
