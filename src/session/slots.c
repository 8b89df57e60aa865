#include "session/slots.h"

#include <errno.h>
#include <sys/sysinfo.h>

#include "base/text.h"
#include "event/preset.h"
#include "sample/ring_sizes.h"
#include "tasks/members.h"

struct tracker *sampler_tracker(struct sampler *sampler)
{
    return &sampler->collector.intake.tracker;
}

static const struct follower *follower_of(const struct sampler *sampler, const struct slot *slot)
{
    return slot->focused ? &sampler->focus_follower : &sampler->follower;
}

void sampler_resume(struct sampler *sampler)
{
    struct error error;
    if (!sampler->started || sampler->stopped)
        collector_stay_stopped(&sampler->collector);
    else if (!collector_start(&sampler->collector, &error))
        notes_set(sampler->notes, "collector", "sampling has stopped: %s", error.cause);
}

static void list_process(void *context, int32_t pid, int32_t tid)
{
    struct id_list *list = context;
    (void)tid;
    if (pid > 0 && !(list->ids.count && ARRAY_LAST(list->ids) == pid) && !id_list_has(list, pid))
        ARRAY_PUSH(list->ids, pid);
}

void sampler_list_members(struct sampler *sampler, struct id_list *members)
{
    if (target_is_tree(sampler->follower.target)) {
        collector_stop(&sampler->collector);
        intake_round(&sampler->collector.intake);
        task_history_each_thread(sampler_tracker(sampler)->history, list_process, members);
        sampler_resume(sampler);
    }
    target_processes(sampler->follower.target, members);
}

void slots_list_processes(struct sampler *sampler, const struct slot *slot,
                          struct id_list *processes)
{
    if (slot->focused)
        target_processes(&sampler->focus, processes);
    else
        sampler_list_members(sampler, processes);
}

size_t slots_group_size(const struct sampler *sampler, size_t first)
{
    size_t end = first + 1;
    while (end < sampler->slots.count && sampler->slots.items[end].event.joins_previous)
        end++;
    return end - first;
}

struct slot *slots_find(const struct sampler *sampler, uint16_t id)
{
    for (size_t i = 1; i < sampler->slots.count; i++)
        if (sampler->slots.items[i].id == id && sampler->slots.items[i].sampled)
            return &sampler->slots.items[i];
    return NULL;
}

/* The kernel lowers its limit by itself when interrupts are slow. That must not stop a run that has
 * begun, nor one that asked for no rate. */
static void fit_frequency(struct sampler *sampler, const struct slot *slot,
                          struct perf_event_attr *attr)
{
    uint64_t highest = event_highest_frequency();
    bool asked = slot->event.frequency || sampler->sampling.frequency;
    if (!attr->freq || attr->sample_freq <= highest || (asked && !sampler->started))
        return;
    attr->sample_freq = highest;
    notes_set(sampler->notes, "frequency",
              "kernel.perf_event_max_sample_rate allows only %s samples a second",
              text_grouped(highest).text);
}

static struct sampling sampling_of(const struct sampler *sampler, const struct slot *slot)
{
    struct sampling sampling = sampler->sampling;
    if (slot->focused)
        sampling.stacks = STACKS_UNWOUND;
    else if (sampling.stacks == STACKS_UNWOUND && sampling.copies_for_ranked_only &&
             slot->id != sampler->ranked)
        sampling.stacks = STACKS_OFF;
    if (sampling.stacks == STACKS_UNWOUND && !sampling.stack_bytes)
        sampling.stack_bytes = ring_stack_bytes(ring_limits_here(&sampling), (size_t)get_nprocs());
    return sampling;
}

static void create_event(struct sampler *sampler, struct slot *slot, bool per_task)
{
    bool metadata = slot == sampler->slots.items;
    struct sampling sampling = sampling_of(sampler, slot);
    struct perf_event_attr attr = metadata ? metadata_attr(sampler->follower.rights.kernel)
                                           : sampling_attr(&sampling, &slot->event);
    fit_frequency(sampler, slot, &attr);
    struct event event = slot->event;
    if (event.modifiers.precise_by_default && attr.sample_stack_user)
        event.modifiers.precise = 0;
    slot->sampled = sampled_event_create(&event, &attr);
    slot->sampled->id = slot->id;
    slot->sampled->metadata = metadata;
    slot->sampled->focused = slot->focused;
    follower_prepare(follower_of(sampler, slot), slot->sampled, per_task);
}

bool slots_attach_group(struct sampler *sampler, size_t first, const struct id_list *processes,
                        struct error *error)
{
    size_t count = slots_group_size(sampler, first);
    AUTO_FREE struct sampled_event **group = memory_zeroed(count, sizeof(struct sampled_event *));
    for (size_t i = 0; i < count; i++)
        group[i] = sampler->slots.items[first + i].sampled;
    return follower_attach(follower_of(sampler, &sampler->slots.items[first]), group, count,
                           processes, error);
}

static void note_compromises(struct sampler *sampler, const struct slot *slot)
{
    const struct event_modifiers *asked = &slot->event.modifiers;
    unsigned got = slot->sampled->attrs[0].precise_ip;
    const struct preset_recipe *recipe = slot->event.recipe;
    if (slot->sampled->per_thread && sampler->follower.target->kind != TARGET_THREADS)
        notes_set(sampler->notes, "threads",
                  "too many threads for an event on each CPU of each, so new ones are found up to "
                  "half a second late: %s",
                  sampler->follower.filter ? "raise ulimit -Hn"
                                           : "run with sudo, or raise ulimit -Hn");
    if (slot->event.only_on[0])
        notes_set(sampler->notes, slot->event.name,
                  "%s is sampled on %s only: the other cores lack it", slot->event.name,
                  slot->event.only_on);
    else if (recipe && recipe->caveat)
        notes_set(sampler->notes, slot->event.name, "%s is approximate: it is %s (%s)",
                  slot->event.name, recipe->terms, recipe->caveat);
    else if (got < asked->precise && !asked->precise_at_most)
        notes_set(sampler->notes, slot->event.name,
                  "%s has precision %u here, not %u: its samples may land a little late",
                  slot->event.name, got, asked->precise);
}

static bool open_group(struct sampler *sampler, size_t first, struct error *error)
{
    CLEANUP(id_list_free) struct id_list members = {0};
    struct slot *slots = &sampler->slots.items[first];
    size_t count = slots_group_size(sampler, first);
    const struct follower *follower = follower_of(sampler, slots);
    enum following following = FOLLOW_PER_CPU;
    for (size_t i = 0; i < count; i++)
        following = MAX(following, follower_method(follower, &slots[i].event));
    if (following != FOLLOW_PER_CPU)
        slots_list_processes(sampler, slots, &members);
    bool per_task = following == FOLLOW_PER_TASK ||
                    (following == FOLLOW_PER_TASK_IF_FEW && follower_can_afford(&members));
    for (size_t i = 0; i < count; i++)
        create_event(sampler, &slots[i], per_task);
    if (!slots_attach_group(sampler, first, &members, error)) {
        for (size_t i = 0; i < count; i++) {
            sampled_event_destroy(slots[i].sampled);
            slots[i].sampled = NULL;
        }
        return false;
    }
    collector_stop(&sampler->collector);
    for (size_t i = 0; i < count; i++) {
        collector_add(&sampler->collector, slots[i].sampled);
        note_compromises(sampler, &slots[i]);
        slots[i].waiting = true;
        slots[i].has_run = false;
    }
    sampler_resume(sampler);
    return true;
}

void slots_close(struct sampler *sampler, size_t first, size_t end)
{
    collector_stop(&sampler->collector);
    for (size_t i = first; i < end; i++)
        if (sampler->slots.items[i].sampled && i)
            sampled_event_enable(sampler->slots.items[i].sampled, false);
    for (size_t i = end; i-- > first;) {
        struct slot *slot = &sampler->slots.items[i];
        if (slot->sampled)
            collector_remove(&sampler->collector, slot->sampled);
        sampled_event_destroy(slot->sampled);
        slot->sampled = NULL;
    }
    sampler_resume(sampler);
}

void slots_close_group_of(struct sampler *sampler, uint16_t id)
{
    const struct slot *slot = slots_find(sampler, id);
    if (!slot)
        return;
    while (slot->event.joins_previous)
        slot--;
    size_t first = (size_t)(slot - sampler->slots.items);
    slots_close(sampler, first, first + slots_group_size(sampler, first));
}

static bool open_closed(struct sampler *sampler, struct error *error)
{
    for (size_t i = 0; i < sampler->slots.count; i += slots_group_size(sampler, i)) {
        if (!sampler->slots.items[i].sampled && !open_group(sampler, i, error)) {
            sampler_arrange_rings(sampler, &(struct error){0});
            return false;
        }
    }
    return sampler_arrange_rings(sampler, error);
}

bool slots_open(struct sampler *sampler, struct error *error)
{
    if (open_closed(sampler, error))
        return true;
    if (error->code != EMFILE || !follower_economize(&sampler->follower))
        return false;
    for (size_t i = sampler->slots.count; i-- > 0;)
        if (sampler->slots.items[i].sampled && sampler->slots.items[i].sampled->per_task)
            slots_close(sampler, i, i + 1);
    return open_closed(sampler, error);
}

/* Restores what was open before a change that failed. */
void slots_recover(struct sampler *sampler)
{
    struct error error;
    if (!slots_open(sampler, &error))
        notes_set(sampler->notes, "collector", "some events have stopped: %s", error.cause);
}
