/* Which of a sampler's events take stacks, and whose stacks are copied. */
#include "session/slots.h"

void sampler_end_focus(struct sampler *sampler)
{
    for (size_t i = 1; i < sampler->slots.count; i++) {
        if (sampler->slots.items[i].focused) {
            slots_close(sampler, i, i + 1);
            ARRAY_REMOVE(sampler->slots, i, 1);
        }
    }
    collector_stop(&sampler->collector);
    sampler->collector.intake.focus = 0;
    sampler_resume(sampler);
    follower_close(&sampler->focus_follower);
    ARRAY_FREE(sampler->focus.roots);
}

bool sampler_set_stacks(struct sampler *sampler, enum stack_method stacks, struct error *error)
{
    enum stack_method before = sampler->sampling.stacks;
    sampler_end_focus(sampler);
    slots_close(sampler, 1, sampler->slots.count);
    sampler->sampling.stacks = stacks;
    if (slots_open(sampler, error))
        return true;
    slots_close(sampler, 1, sampler->slots.count);
    sampler->sampling.stacks = before;
    slots_recover(sampler);
    return false;
}

static bool begin_focus(struct sampler *sampler, pid_t pid, struct error *error)
{
    const struct slot *ranked = slots_find(sampler, sampler->ranked);
    sampler->focus = (struct target){.kind = TARGET_PROCESSES, .without_children = true};
    ARRAY_PUSH(sampler->focus.roots, (struct target_root){.id = pid});
    if (!ranked)
        return true;
    struct slot copy = {.event = ranked->event, .id = ranked->id, .focused = true};
    copy.event.joins_previous = false;
    if (!follower_open(&sampler->focus_follower, &sampler->focus, sampler->sampling.without_bpf,
                       sampler->notes, error))
        return false;
    ARRAY_PUSH(sampler->slots, copy);
    sampler->focus_follower.per_thread |= sampler->follower.per_thread;
    if (!slots_open(sampler, error)) {
        slots_close(sampler, sampler->slots.count - 1, sampler->slots.count);
        sampler->slots.count--;
        slots_recover(sampler);
        return false;
    }
    collector_stop(&sampler->collector);
    intake_focus(&sampler->collector.intake, pid, copy.id);
    sampler_resume(sampler);
    return true;
}

bool sampler_aim_stacks(struct sampler *sampler, uint16_t ranked, pid_t focus, struct error *error)
{
    uint16_t before = sampler->ranked;
    const struct off_cpu *off_cpu = sampler->collector.intake.off_cpu;
    if (off_cpu)
        off_cpu_focus(off_cpu, off_cpu_id(off_cpu) == ranked ? focus : 0);
    if (ranked == before &&
        focus == (sampler->focus.roots.count ? sampler->focus.roots.items->id : 0))
        return true;
    if (sampler->focus.roots.count)
        sampler_end_focus(sampler);
    sampler->ranked = ranked;
    if (ranked != before && sampler->sampling.stacks == STACKS_UNWOUND) {
        slots_close_group_of(sampler, before);
        slots_close_group_of(sampler, ranked);
        slots_recover(sampler);
    }
    return !focus || begin_focus(sampler, focus, error);
}
