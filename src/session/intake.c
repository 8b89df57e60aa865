#include "session/intake.h"

#include "base/text.h"

uint32_t intake_find_event(const struct profile *profile, const char *name, bool counts_branches,
                           const bool *claimed)
{
    for (uint32_t id = 0; id < profile->events.count; id++)
        if (!claimed[id] && profile->events.items[id].counts_branches == counts_branches &&
            text_equal(profile->events.items[id].name, name))
            return id;
    return NO_ID;
}

uint32_t intake_add_event(struct profile *profile, const struct profile_event *event, bool *claimed)
{
    uint32_t id = intake_find_event(profile, event->name, event->counts_branches, claimed);
    if (id != NO_ID) {
        profile_event_merge(&profile->events.items[id], event);
    } else if (profile->events.count < MAX_EVENTS) {
        id = (uint32_t)profile->events.count;
        ARRAY_PUSH(profile->events, *event);
    } else {
        return NO_ID;
    }
    claimed[id] = true;
    return id;
}

/* They stay in order and apart, as a part can be missing in a time that --time leaves out. */
void intake_add_gap(struct profile *profile, struct time_range gap, struct time_range span)
{
    uint64_t shift_ns = profile->begin_ns - span.begin_ns;
    gap = time_range_overlap(gap, span);
    if (!time_range_length_ns(gap))
        return;
    gap = (struct time_range){gap.begin_ns + shift_ns, gap.end_ns + shift_ns};
    size_t at = ARRAY_PARTITION(profile->gaps, each, each->end_ns < gap.begin_ns);
    while (at < profile->gaps.count && profile->gaps.items[at].begin_ns <= gap.end_ns) {
        struct time_range other = profile->gaps.items[at];
        gap = (struct time_range){MIN(gap.begin_ns, other.begin_ns), MAX(gap.end_ns, other.end_ns)};
        ARRAY_REMOVE(profile->gaps, at, 1);
    }
    ARRAY_INSERT(profile->gaps, at, gap);
}

void intake_add_gaps_of(struct session *session, const struct time_spec *times,
                        struct time_range span)
{
    for (struct time_range gap = {0}; (gap = time_spec_next_gap(times, gap.begin_ns)).end_ns;) {
        intake_add_gap(&session->profile, gap, span);
        if (session->profile.gaps.count && timeline_is_kept(&session->profile.timeline))
            notes_set(&session->notes, "gaps", "the time between the ranges of --time is left out");
    }
}

static void merge_origin(struct origin *sum, const struct origin *origin)
{
    if (!text_equal(sum->host, origin->host))
        text_copy(sum->host, sizeof sum->host, "several");
    if (!text_equal(sum->kernel, origin->kernel))
        text_copy(sum->kernel, sizeof sum->kernel, "several");
    if (!text_equal(sum->command, origin->command))
        sum->command[0] = '\0';
    if (!text_equal(sum->missed_cache, origin->missed_cache))
        sum->missed_cache[0] = '\0';
    sum->has_default_events = origin->has_default_events;
    sum->date = MAX(sum->date, origin->date);
}

void intake_finish(struct session *session, const char *name, const struct origin *origin,
                   uint64_t duration_ns)
{
    struct profile *profile = &session->profile;
    char *label = session->target.label;
    if (session->recording_count++) {
        merge_origin(&session->origin, origin);
        session->origin.has_time_of_day &= !profile->shift_ns;
        text_format(label, sizeof session->target.label, "%zu %ss", session->recording_count,
                    session->source->noun);
    } else {
        session->origin = *origin;
        text_copy(label, sizeof session->target.label, name);
    }
    profile->end_ns = MAX(profile->end_ns, profile->begin_ns + duration_ns);
}
