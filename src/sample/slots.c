#include "sample/slots.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "event/preset.h"

enum { USUAL_RINGS_PER_CPU = 5 };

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
    if (sampler->started && !sampler->stopped && !collector_start(&sampler->collector, &error))
        notes_set(sampler->notes, "collector", "sampling has stopped: %s", error.cause);
}

static void list_process(void *context, int32_t pid, int32_t tid)
{
    struct id_list *list = context;
    (void)tid;
    if (pid > 0 && !(list->ids.count && ARRAY_LAST(list->ids) == pid) && !id_list_has(list, pid))
        ARRAY_PUSH(list->ids, pid);
}

/* The target's processes: those named, and the descendants that records have told of. */
void sampler_list_members(struct sampler *sampler, struct id_list *members)
{
    if (target_is_tree(sampler->follower.target)) {
        collector_stop(&sampler->collector);
        intake_round(&sampler->collector.intake);
        spaces_each_thread(sampler_tracker(sampler)->spaces, list_process, members);
        sampler_resume(sampler);
    }
    target_processes(sampler->follower.target, members);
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
        if (sampler->slots.items[i].id == id && sampler->slots.items[i].source)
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
    return sampling;
}

static bool create_source(struct sampler *sampler, struct slot *slot, bool per_task,
                          struct error *error)
{
    bool metadata = slot == sampler->slots.items;
    struct sampling sampling = sampling_of(sampler, slot);
    struct perf_event_attr attr = metadata ? metadata_attr(sampler->follower.rights.kernel)
                                           : sampling_attr(&sampling, &slot->event, per_task);
    fit_frequency(sampler, slot, &attr);
    slot->source = source_create(&slot->event, &attr);
    slot->source->id = slot->id;
    slot->source->metadata = metadata;
    slot->source->focused = slot->focused;
    follower_prepare(follower_of(sampler, slot), slot->source, per_task);
    size_t limit =
        sampling_ring_limit(&sampling, &attr, MAX(sampler->slots.count, USUAL_RINGS_PER_CPU));
    size_t bytes = sampling_ring_bytes(&sampling, &attr, MIN(limit, sampler->ring_ceiling));
    if (source_open_rings(slot->source, sampler->follower.target, bytes, error))
        return true;
    if (error->code == ENOBUFS)
        sampler->ring_ceiling = MIN(sampler->ring_ceiling, MAX(bytes, limit)) / 2;
    return false;
}

bool slots_attach_group(struct sampler *sampler, size_t first, const struct id_list *processes,
                        struct error *error)
{
    size_t count = slots_group_size(sampler, first);
    AUTO_FREE struct source **group = memory_zeroed(count, sizeof(struct source *));
    for (size_t i = 0; i < count; i++)
        group[i] = sampler->slots.items[first + i].source;
    return follower_attach(follower_of(sampler, &sampler->slots.items[first]), group, count,
                           processes, error);
}

static void note_compromises(struct sampler *sampler, const struct slot *slot)
{
    const struct event_modifiers *asked = &slot->event.modifiers;
    unsigned got = slot->source->attrs[0].precise_ip;
    const struct preset_recipe *recipe = slot->event.recipe;
    if (recipe && recipe->caveat)
        notes_set(sampler->notes, slot->event.name, "%s is approximate: it is %s (%s)",
                  slot->event.name, recipe->terms, recipe->caveat);
    else if (got < asked->precise && !asked->precise_at_most)
        notes_set(sampler->notes, slot->event.name,
                  "%s has precision %u here, not %u: its samples may land a little late",
                  slot->event.name, got, asked->precise);
}

bool slots_open_group(struct sampler *sampler, size_t first, struct error *error)
{
    CLEANUP(id_list_free) struct id_list members = {0};
    struct slot *slots = &sampler->slots.items[first];
    size_t count = slots_group_size(sampler, first);
    const struct follower *follower = follower_of(sampler, slots);
    enum following following = FOLLOW_PER_CPU;
    for (size_t i = 0; i < count; i++)
        following = MAX(following, follower_method(follower, &slots[i].event));
    if (slots->focused)
        target_processes(follower->target, &members);
    else if (following != FOLLOW_PER_CPU)
        sampler_list_members(sampler, &members);
    bool per_task = following == FOLLOW_PER_TASK ||
                    (following == FOLLOW_PER_TASK_IF_FEW && follower_can_afford(&members));
    bool opened = true;
    for (size_t i = 0; opened && i < count; i++)
        opened = create_source(sampler, &slots[i], per_task, error);
    if (!opened || !slots_attach_group(sampler, first, &members, error)) {
        for (size_t i = 0; i < count; i++) {
            source_destroy(slots[i].source);
            slots[i].source = NULL;
        }
        return false;
    }
    collector_stop(&sampler->collector);
    for (size_t i = 0; i < count; i++) {
        collector_add(&sampler->collector, slots[i].source);
        note_compromises(sampler, &slots[i]);
        if (sampler->started && !slots[i].paused)
            source_enable(slots[i].source, true);
    }
    sampler_resume(sampler);
    return true;
}

void slots_close(struct sampler *sampler, size_t first, size_t end)
{
    collector_stop(&sampler->collector);
    for (size_t i = first; i < end; i++)
        if (sampler->slots.items[i].source && i)
            source_enable(sampler->slots.items[i].source, false);
    for (size_t i = end; i-- > first;) {
        struct slot *slot = &sampler->slots.items[i];
        if (slot->source)
            collector_remove(&sampler->collector, slot->source);
        source_destroy(slot->source);
        slot->source = NULL;
    }
    sampler_resume(sampler);
}

/* Opens every slot that is closed. When locked memory runs out, starts over with smaller rings. */
bool slots_open(struct sampler *sampler, struct error *error)
{
    for (size_t i = 0; i < sampler->slots.count;) {
        if (sampler->slots.items[i].source || slots_open_group(sampler, i, error)) {
            i += slots_group_size(sampler, i);
            continue;
        }
        if (error->code != ENOBUFS || sampler->ring_ceiling < (size_t)getpagesize())
            return false;
        slots_close(sampler, 0, sampler->slots.count);
        i = 0;
    }
    return true;
}

/* Restores what was open before a change that failed. */
void slots_recover(struct sampler *sampler)
{
    struct error error;
    sampler->ring_ceiling = MAX(sampler->ring_ceiling, (size_t)getpagesize());
    if (!slots_open(sampler, &error))
        notes_set(sampler->notes, "collector", "some events have stopped: %s", error.cause);
}
