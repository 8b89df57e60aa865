#include "session/event_group.h"

#include "base/text.h"
#include "event/preset.h"
#include "sample/ring_sizes.h"

bool event_group_serves_as(const struct event_group *group, const struct event_group *wanted)
{
    bool same = group->kind == wanted->kind && group->focus == wanted->focus &&
                group->members.count == wanted->members.count;
    for (size_t i = 0; same && i < group->members.count; i++) {
        const struct group_member *one = &group->members.items[i];
        const struct group_member *other = &wanted->members.items[i];
        /* Waits always have their stacks. */
        same = one->id == other->id &&
               (one->stacks == other->stacks || group->kind == GROUP_OF_WAITS) &&
               one->addresses == other->addresses && one->event.period == other->event.period &&
               one->part == other->part && one->frequency == other->frequency &&
               one->event.modifiers.precise == other->event.modifiers.precise;
    }
    return same;
}

enum following event_group_following(const struct event_group *group,
                                     const struct follower *follower)
{
    enum following following = FOLLOW_PER_CPU;
    ARRAY_EACH(member, group->members)
        following = MAX(following, follower_method(follower, &member->event));
    return following;
}

/* The kernel lowers its limit by itself when interrupts are slow. That must not stop a run that has
 * begun, nor one that asked for no rate. */
static void fit_frequency(const struct group_setting *setting, const struct event *event,
                          struct perf_event_attr *attr)
{
    uint64_t highest = event_highest_frequency();
    bool asked = event->frequency || setting->sampling->frequency;
    if (!attr->freq || attr->sample_freq <= highest || (asked && !setting->has_started))
        return;
    attr->sample_freq = highest;
    notes_set(setting->notes, "frequency",
              "kernel.perf_event_max_sample_rate allows only %s samples a second",
              text_grouped(highest).text);
}

static struct sampled_event *create_event(const struct event_group *group,
                                          const struct group_member *member,
                                          const struct group_setting *setting, bool per_task)
{
    struct sampling sampling = *setting->sampling;
    struct event event = member->event;
    bool metadata = group->kind == GROUP_OF_METADATA;
    sampling.stacks = member->stacks;
    sampling.details.addresses = member->addresses;
    if (sampling.stacks == STACKS_UNWOUND)
        sampling.stack_bytes = ring_stack_bytes_here(&sampling);
    if (member->frequency) {
        event.frequency = member->frequency;
        event.period = 0;
    }
    struct perf_event_attr attr =
        metadata
            ? metadata_attr(setting->sampling, setting->follower->rights.kernel, member->addresses)
            : sampling_attr(&sampling, &event);
    fit_frequency(setting, &event, &attr);
    if (event.modifiers.precise_by_default && sampling.stacks == STACKS_UNWOUND)
        event.modifiers.precise = 0;
    struct sampled_event *sampled = sampled_event_create(&event, &attr);
    sampled->id = member->id;
    sampled->branch_event = member->branch_event;
    sampled->metadata = metadata;
    sampled->focused = group->focus;
    sampled->part = member->part;
    sampled->paused = member->paused;
    sampled->waiting = true;
    follower_prepare(setting->follower, sampled, per_task);
    return sampled;
}

static void note_compromises(const struct group_setting *setting,
                             const struct sampled_event *sampled)
{
    const struct event *event = &sampled->event;
    const struct event_modifiers *asked = &event->modifiers;
    unsigned got = sampled->attrs[0].precise_ip;
    if (sampled->per_thread && setting->follower->target->kind != TARGET_THREADS)
        notes_set(setting->notes, "threads",
                  "too many threads for an event on each CPU of each, so new ones are found up to "
                  "half a second late: %s",
                  setting->follower->filter ? "raise ulimit -Hn"
                                            : "run with sudo, or raise ulimit -Hn");
    if (event->only_on[0])
        notes_set(setting->notes, event->name, "%s is sampled on %s only: the other cores lack it",
                  event->name, event->only_on);
    else if (event->recipe && event->recipe->caveat)
        notes_set(setting->notes, event->name, "%s is approximate: it is %s (%s)", event->name,
                  event->recipe->terms, event->recipe->caveat);
    else if (got < asked->precise && !asked->precise_at_most)
        notes_set(setting->notes, event->name,
                  "%s has precision %u here, not %u: its samples may land a little late",
                  event->name, got, asked->precise);
}

bool event_group_open(struct event_group *group, const struct group_setting *setting,
                      const struct id_list *processes, struct error *error)
{
    enum following following = event_group_following(group, setting->follower);
    bool per_task = following == FOLLOW_PER_TASK ||
                    (following == FOLLOW_PER_TASK_IF_FEW && follower_can_afford(processes));
    ARRAY_EACH(member, group->members) {
        struct sampled_event *sampled = create_event(group, member, setting, per_task);
        ARRAY_PUSH(group->opened, sampled);
    }
    if (!event_group_attach(group, setting->follower, processes, error)) {
        event_group_close(group);
        return false;
    }
    ARRAY_EACH(sampled, group->opened)
        note_compromises(setting, *sampled);
    return true;
}

bool event_group_attach(struct event_group *group, const struct follower *follower,
                        const struct id_list *processes, struct error *error)
{
    size_t before = group->opened.items[0]->opened.count;
    bool attached =
        follower_attach(follower, group->opened.items, group->opened.count, processes, error);
    ARRAY_EACH(sampled, group->opened) {
        (*sampled)->waiting |= group->opened.items[0]->opened.count > before;
        follower_read_frames(follower, *sampled, before);
    }
    return attached;
}

bool event_group_has_rings(const struct event_group *group)
{
    return group->opened.count > 0;
}

void event_group_close(struct event_group *group)
{
    ARRAY_EACH(sampled, group->opened)
        sampled_event_destroy(*sampled);
    ARRAY_FREE(group->opened);
}

void event_group_free(struct event_group *group)
{
    event_group_close(group);
    ARRAY_FREE(group->members);
}
