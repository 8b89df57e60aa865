#include "session/sampler.h"

#include <errno.h>

#include "session/slots.h"

struct sampler *sampler_open(struct target *target, const struct sampling *sampling,
                             struct modules *modules, struct notes *notes, struct error *error)
{
    struct sampler *sampler = memory_zeroed(1, sizeof *sampler);
    sampler->sampling = *sampling;
    sampler->notes = notes;
    sampler->lockable_pages = SIZE_MAX;
    struct tracker *tracker = sampler_tracker(sampler);
    tracker->history = task_history_create(modules);
    tracker->reads_proc = true;
    tracker->sink = sampling->sink;
    tracker_add_kernel(tracker);
    sampler->collector.intake.unwinder.history = tracker->history;
    sampler->collector.intake.unwinder.architecture = architecture_native();
    sampler->collector.intake.histogram =
        histogram_create(tracker->history, sampling->memory_bytes / 6, sampling->by_cpu);

    struct slot metadata = {.event = event_dummy("process events")};
    metadata.event.modifiers.exclude_kernel = metadata.event.modifiers.exclude_hypervisor = true;
    ARRAY_PUSH(sampler->slots, metadata);
    rights_raise_limits();
    sampler->cpus_stamp = cpus_stamp();
    if (!collector_open(&sampler->collector, sampling->batch_interval_ns, error) ||
        !follower_open(&sampler->follower, target, sampling->without_bpf, notes, error) ||
        !slots_open(sampler, error)) {
        sampler_close(sampler);
        return NULL;
    }
    tracker->members_only = sampler->follower.filter && target_is_tree(target);
    tracker->inherited = sampler->follower.per_task;
    return sampler;
}

void sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    sampler_stop(sampler);
    collector_close(&sampler->collector);
    histogram_destroy(sampler->collector.intake.histogram);
    task_history_destroy(sampler_tracker(sampler)->history);
    id_list_free(&sampler->examined);
    ARRAY_FREE(sampler->slots);
    free(sampler);
}

static void start_off_cpu(struct sampler *sampler)
{
    CLEANUP(id_list_free) struct id_list members = {0};
    if (!sampler->collector.intake.off_cpu)
        return;
    sampler_list_members(sampler, &members);
    collector_stop(&sampler->collector);
    off_cpu_start(sampler->collector.intake.off_cpu, &members, sampler->follower.command_held);
}

static bool add_off_cpu(struct sampler *sampler, const struct event *event, uint16_t id,
                        struct error *error)
{
    collector_stop(&sampler->collector);
    bool opened = collector_open_off_cpu(&sampler->collector, event, id, sampler->follower.target,
                                         &sampler->sampling, error);
    if (opened && sampler->started)
        start_off_cpu(sampler);
    sampler_resume(sampler);
    return opened;
}

bool sampler_add(struct sampler *sampler, struct event *events, size_t count, uint16_t first_id,
                 struct error *error)
{
    size_t before = sampler->slots.count;
    for (size_t i = 0; i < count; i++)
        if (event_is_off_cpu(&events[i]))
            return count == 1 ? add_off_cpu(sampler, events, first_id, error)
                              : fail_usage(error, "off-cpu has no counter, so it joins no group");
    for (size_t i = 0; i < count; i++)
        if (!follower_fit_event(&sampler->follower, &events[i], error))
            return false;
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(sampler->slots,
                   (struct slot){.event = events[i], .id = (uint16_t)(first_id + i)});
    if (slots_open(sampler, error))
        return true;
    slots_close(sampler, before, sampler->slots.count);
    sampler->slots.count = before;
    slots_recover(sampler);
    return false;
}

void sampler_drop(struct sampler *sampler, uint16_t id)
{
    if (sampler->collector.intake.off_cpu && off_cpu_id(sampler->collector.intake.off_cpu) == id)
        collector_close_off_cpu(&sampler->collector);
    sampler_end_focus(sampler);
    for (size_t i = 1; i < sampler->slots.count; i++) {
        struct slot *slot = &sampler->slots.items[i];
        if (slot->id != id)
            continue;
        slots_close(sampler, i, i + 1);
        if (i + 1 < sampler->slots.count)
            slot[1].event.joins_previous &= slot->event.joins_previous;
        ARRAY_REMOVE(sampler->slots, i, 1);
    }
}

void sampler_pause(struct sampler *sampler, uint16_t id, bool paused)
{
    struct slot *slot = slots_find(sampler, id);
    if (slot) {
        slot->paused = paused;
        sampled_event_enable(slot->sampled, !paused);
    }
}

const struct perf_event_attr *sampler_attr(const struct sampler *sampler, uint16_t id)
{
    const struct slot *slot = slots_find(sampler, id);
    return slot ? &slot->sampled->attrs[0] : NULL;
}

void sampler_lower_precision(struct sampler *sampler, uint16_t id)
{
    struct slot *slot = slots_find(sampler, id);
    unsigned precise = slot ? slot->sampled->attrs[0].precise_ip : 0;
    if (!precise)
        return;
    /* Levels 1 and 2 differ only in how the same records are corrected. */
    slot->event.modifiers.precise = precise == 3 ? 2 : 0;
    slot->event.modifiers.precise_at_most = true;
    slots_close_group_of(sampler, id);
    slots_recover(sampler);
}

bool sampler_start(struct sampler *sampler, struct error *error)
{
    struct follower *follower = &sampler->follower;
    struct target *target = follower->target;
    sampler->has_rings = true;
    if (!slots_open(sampler, error))
        return false;
    /* The metadata first, so that no mapping falls between /proc and the records. */
    ARRAY_EACH(slot, sampler->slots) {
        slot->waiting = false;
        slot->has_run = true;
        if (!slot->sampled->attrs[0].enable_on_exec)
            sampled_event_enable(slot->sampled, true);
        for (size_t i = 0; slot->sampled->metadata && i < target->roots.count; i++)
            tracker_discover(sampler_tracker(sampler),
                             procfs_process_of(target->roots.items[i].id));
    }
    start_off_cpu(sampler);
    sampler->started = true;
    follower->command_held = false;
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

void sampler_stop(struct sampler *sampler)
{
    sampler->stopped = true;
    collector_close_off_cpu(&sampler->collector);
    slots_close(sampler, 0, sampler->slots.count);
    follower_close(&sampler->follower);
    sampler_end_focus(sampler);
}

struct histogram *sampler_histogram(const struct sampler *sampler)
{
    return sampler->collector.intake.histogram;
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
