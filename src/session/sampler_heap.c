/* Opens and closes the producer of the heap. Its faults are sampled as any event is. */
#include "sample/heap/fault_rate.h"
#include "session/sampler_parts.h"

/* NULL if it has none. */
static const struct wanted_event *heap_of(const struct sampler_state *state)
{
    for (size_t i = 0; state && i < state->events.count; i++)
        if (event_is_heap(&state->events.items[i].event))
            return &state->events.items[i];
    return NULL;
}

void sampler_start_heap(struct sampler *sampler)
{
    CLEANUP(id_list_free) struct id_list members = {0};
    enum target_kind kind = sampler->follower.target->kind;
    if (kind != TARGET_SYSTEM && kind != TARGET_USER)
        sampler_list_members(sampler, false, &members);
    collector_stop(&sampler->collector);
    heap_start(sampler->heap, &members, sampler->follower.command_held);
}

void sampler_open_heap(struct sampler *sampler, const struct sampler_state *state)
{
    const struct wanted_event *wanted = heap_of(state);
    if (!wanted)
        return;
    collector_stop(&sampler->collector);
    if (!sampler->heap) {
        sampler->heap_event = wanted->id;
        sampler->heap_attr = waiting_attr(&wanted->event);
        sampler->heap =
            heap_open(wanted->id, sampler->follower.target, &sampler->sampling, &sampler->pipeline);
        collector_watch(&sampler->collector, heap_descriptor(sampler->heap));
        heap_note(sampler->heap, sampler->notes);
        if (sampler->started)
            sampler_start_heap(sampler);
    }
    heap_set_focus(sampler->heap, wanted->id == state->ranked ? state->focus : 0);
    sampler_resume(sampler);
}

void sampler_close_heap(struct sampler *sampler, const struct sampler_state *state)
{
    if (!sampler->heap || heap_of(state))
        return;
    collector_stop(&sampler->collector);
    heap_stop(sampler->heap);
    sampler_finish_stacks(sampler);
    heap_note(sampler->heap, sampler->notes);
    heap_close(sampler->heap);
    sampler->heap = NULL;
    sampler->fault_period = 0;
    sampler_resume(sampler);
}

void sampler_maintain_heap(struct sampler *sampler)
{
    if (!sampler->heap)
        return;
    struct error error;
    uint64_t period = heap_fault_period(sampler->heap);
    heap_note(sampler->heap, sampler->notes);
    if (period == MAX(sampler->fault_period, FIRST_FAULT_PERIOD))
        return;
    sampler->fault_period = period;
    if (!sampler_change_to(sampler, &sampler->state, &error))
        notes_set(sampler->notes, "collector", "some events have stopped: %s", error.cause);
}
