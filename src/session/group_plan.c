#include "session/group_plan.h"

#include "base/text.h"
#include "event/records/records.h"
#include "event/tracing.h"
#include "sample/heap/fault_rate.h"
#include "sample/ring_sizes.h"

bool group_plan_check(const struct sampler_state *state, struct error *error)
{
    size_t counts[3] = {0};
    ARRAY_EACH(wanted, state->events) {
        const struct event *event = &wanted->event;
        if (!event_times_waits(event) && !event_is_heap(event))
            continue;
        if (event->joins_previous ||
            (wanted < &ARRAY_LAST(state->events) && wanted[1].event.joins_previous))
            return fail_usage(error, "%s has no counter, so it joins no group", event->name);
        if (counts[event_is_heap(event) ? 2 : event_is_wall_clock(event)]++)
            return fail_usage(error, "%s can be sampled only once at a time", event->name);
    }
    return true;
}

static void add_member(struct group_list *groups, bool joins, struct group_member member)
{
    if (!joins)
        ARRAY_PUSH(groups->list, (struct event_group){.kind = GROUP_OF_SAMPLES});
    if (event_is_wall_clock(&member.event))
        member.event = event_running_part(&member.event);
    member.event.joins_previous = joins;
    ARRAY_PUSH(ARRAY_LAST(groups->list).members, member);
}

/* One program serves both of the events that have them. */
static void add_waits(struct group_list *groups, const struct sampler_state *state)
{
    struct event_group waits = {.kind = GROUP_OF_WAITS};
    ARRAY_EACH(wanted, state->events) {
        if (event_times_waits(&wanted->event))
            ARRAY_PUSH(waits.members,
                       (struct group_member){wanted->event, wanted->id, .stacks = state->stacks});
    }
    if (waits.members.count)
        ARRAY_PUSH(groups->list, waits);
}

static bool has_samples(const struct wanted_event *wanted)
{
    return !event_times_waits(&wanted->event) || event_is_wall_clock(&wanted->event);
}

static enum stack_method stacks_of(const struct wanted_event *wanted,
                                   const struct sampler_state *state,
                                   const struct sampling *sampling)
{
    bool spared = state->stacks == STACKS_UNWOUND && sampling->is_watched &&
                  wanted->id != state->ranked && !event_needs_stacks(&wanted->event);
    return spared ? STACKS_OFF : state->stacks;
}

static bool copies_stacks(const struct wanted_event *wanted, const struct sampler_state *state,
                          const struct sampling *sampling)
{
    return stacks_of(wanted, state, sampling) == STACKS_UNWOUND && has_samples(wanted);
}

/* How many stacks an event may copy on a CPU in a second; 0 for a target that has no bound. */
static uint64_t allowed_frequency(const struct sampler_state *state,
                                  const struct sampling *sampling, const struct target *target)
{
    struct cpus online;
    size_t streams = 0;
    if (state->stacks != STACKS_UNWOUND || target->roots.count)
        return 0;
    cpus_online(&online);
    ARRAY_EACH(wanted, state->events) {
        if (copies_stacks(wanted, state, sampling))
            streams += cpus_count(target->has_cpus ? &target->cpus : &online);
    }
    return ring_stack_frequency(ring_stack_bytes_here(sampling), streams);
}

/* With a period, there is no telling how many samples will come. */
static bool exceeds(const struct event *event, const struct sampling *sampling, uint64_t frequency)
{
    struct perf_event_attr attr = sampling_attr(sampling, event);
    return frequency && (!attr.freq || attr.sample_freq > frequency);
}

static void note_bound(struct notes *notes, const struct sampling *sampling, uint64_t frequency)
{
    if (sampling->sink)
        notes_set(
            notes, "copies",
            "a recording copies every sample's stack, and may pass %d MiB a second here; -F %ju "
            "would not",
            MOST_COPIED_BYTES_A_SECOND >> 20, (uintmax_t)frequency);
    else
        notes_set(notes, "copies",
                  "stacks are copied for a subset of the samples, %s a second on each CPU, and "
                  "weighed to stand for all; self figures are from every sample",
                  text_grouped(frequency).text);
}

static struct group_member member_for(const struct wanted_event *wanted,
                                      const struct sampler_state *state,
                                      const struct sampling *sampling, const struct target *target)
{
    struct group_member member = {wanted->event,
                                  wanted->id,
                                  stacks_of(wanted, state, sampling),
                                  .paused = wanted->paused,
                                  .addresses =
                                      state->addresses && event_access_fields(&wanted->event),
                                  .branch_event = wanted->branch_event};
    struct event *event = &member.event;
    if (event_is_heap(event)) {
        *event = event_faulting_part(event);
        event->period = MAX(state->fault_period, FIRST_FAULT_PERIOD);
        event->frequency = 0;
        member.addresses = true;
    }
    /* Faults come in bursts, each for one piece of data, which a frequency would measure roughly.
     */
    if (member.addresses && event_is_fault(event) && target->roots.count &&
        member.stacks != STACKS_UNWOUND && !event->period && !event->frequency &&
        !sampling->period && !sampling->frequency)
        event->period = 1;
    return member;
}

struct group_list group_plan(const struct sampler_state *state, const struct sampling *sampling,
                             const struct target *target, struct notes *notes)
{
    struct group_list groups = {0};
    ARRAY(struct group_member) copies = {0};
    struct group_member metadata = {.event = event_dummy("process events"),
                                    .addresses = state->addresses};
    uint64_t frequency = allowed_frequency(state, sampling, target);
    metadata.event.modifiers.exclude_kernel = metadata.event.modifiers.exclude_hypervisor = true;
    add_member(&groups, false, metadata);
    groups.list.items[0].kind = GROUP_OF_METADATA;
    notes_remove(notes, "copies");
    ARRAY_EACH(wanted, state->events) {
        struct group_member member = member_for(wanted, state, sampling, target);
        bool is_bound = !event_is_heap(&wanted->event) && /* which keeps a bound of its own */
                        copies_stacks(wanted, state, sampling) &&
                        exceeds(&wanted->event, sampling, frequency);
        if (is_bound)
            note_bound(notes, sampling, frequency);
        if (is_bound && !sampling->sink) {
            ARRAY_PUSH(copies, member);
            ARRAY_LAST(copies).part = PART_STACK;
            ARRAY_LAST(copies).frequency = frequency;
            member.stacks = STACKS_OFF;
            member.part = PART_LEAF;
        }
        if (has_samples(wanted))
            add_member(&groups, wanted->event.joins_previous, member);
    }
    add_waits(&groups, state);
    ARRAY_EACH(copy, copies)
        add_member(&groups, false, *copy);
    ARRAY_FREE(copies);
    ARRAY_EACH(wanted, state->events) {
        if (!state->focus || wanted->id != state->ranked || !has_samples(wanted))
            continue;
        struct group_member member = member_for(wanted, state, sampling, target);
        member.stacks = STACKS_UNWOUND;
        member.paused = false;
        add_member(&groups, false, member);
        ARRAY_LAST(groups.list).focus = state->focus;
    }
    return groups;
}
