#include "session/sampler.h"

#include "event/records/records.h"
#include "event/tracing.h"
#include "session/sampler_parts.h"
#include "tasks/members.h"

bool sampler_apply(struct sampler *sampler, const struct sampler_state *wanted, struct error *error)
{
    struct error second;
    if (!group_plan_check(wanted, error))
        return false;
    if (!sampler_change_to(sampler, wanted, error)) {
        if (!sampler_change_to(sampler, &sampler->state, &second))
            notes_set(sampler->notes, "collector", "some events have stopped: %s", second.cause);
        return false;
    }
    ARRAY_FREE(sampler->state.events);
    sampler->state = *wanted;
    memset(&sampler->state.events, 0, sizeof sampler->state.events);
    ARRAY_APPEND(sampler->state.events, wanted->events.items, wanted->events.count);
    return true;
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
        !sampler_change_to(sampler, &sampler->state, error)) {
        sampler_close(sampler);
        return NULL;
    }
    sampler->pipeline.tracker.members_only = sampler->follower.filter && target_is_tree(target);
    sampler->pipeline.tracker.inherited = sampler->follower.per_task;
    sampler_find_runtimes(sampler);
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
    if (event_is_heap(event) && sampler->sampling.sink) {
        error_set(error, true, 0, "perf.data cannot hold the heap, whose bytes can be given back");
        return fail_fix(error, "save it with `pmutop -e heap -o FILE.pmutop`");
    }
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
    if (sampler->heap && sampler->heap_event == id)
        return &sampler->heap_attr;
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

static void discover_members(struct sampler *sampler)
{
    const struct target *target = sampler->follower.target;
    CLEANUP(id_list_free) struct id_list processes = {0};
    if (target->kind == TARGET_COMMAND)
        ARRAY_PUSH(processes.ids, target->command.pid);
    else if (target->roots.count)
        target_processes(target, &processes);
    ARRAY_EACH(pid, processes.ids)
        tracker_discover(&sampler->pipeline.tracker, *pid);
}

bool sampler_start(struct sampler *sampler, struct error *error)
{
    struct target *target = sampler->follower.target;
    sampler->layout.maps_rings = true;
    if (!sampler_open_groups(sampler, error))
        return false;
    /* The metadata first, so that no mapping falls between /proc and the records. */
    ARRAY_EACH(group, sampler->groups.list) {
        ARRAY_EACH(sampled, group->opened) {
            (*sampled)->waiting = false;
            (*sampled)->has_run = true;
            if (!(*sampled)->attrs[0].enable_on_exec)
                sampled_event_enable(*sampled, true);
        }
        if (group->kind != GROUP_OF_METADATA)
            continue;
        if (sampler->off_cpu) /* first, as the run's time has begun, and a crowd is slow to list */
            sampler_start_waits(sampler);
        if (sampler->heap)
            sampler_start_heap(sampler);
        discover_members(sampler);
    }
    sampler->started = sampler->layout.started = true;
    sampler->follower.command_held = false;
    return collector_start(&sampler->collector, error) &&
           (!target->command.pid || command_release(&target->command, error));
}

bool sampler_flush(struct sampler *sampler)
{
    collector_stop(&sampler->collector);
    bool published = collector_flush(&sampler->collector);
    sampler_resume(sampler);
    return published;
}

void sampler_restart_sink(struct sampler *sampler, void (*change)(void *context), void *context)
{
    collector_stop(&sampler->collector);
    off_cpu_tell_all(sampler->off_cpu, true);
    sampler_finish_stacks(sampler);
    off_cpu_tell_all(sampler->off_cpu, false);
    change(context);
    sampler->pipeline.last_word_told = 0;
    tracker_tell_again(&sampler->pipeline.tracker);
    sampler_resume(sampler);
}

static bool is_any(const struct event_group *group)
{
    return group != NULL;
}

void sampler_stop(struct sampler *sampler)
{
    sampler->stopped = true;
    sampler_close_groups(sampler, is_any);
    sampler_close_heap(sampler, NULL);
    sampler_finish_stacks(sampler);
    sampler_note_runtimes(sampler);
    follower_close(&sampler->follower);
    sampler_close_focus(sampler);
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
