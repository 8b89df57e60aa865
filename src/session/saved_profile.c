#include "session/saved_profile.h"

#include <errno.h>

#include "base/text.h"
#include "chunk/chunk_file.h"
#include "chunk/into_profile.h"
#include "session/intake.h"

struct loading {
    struct session *session;
    const char *name;
    uint64_t missing_ns;
    /* Of the run that is being read. Files that were joined have several. */
    struct run_intake intake;
    struct time_range time, span; /* all of it, and what --time takes */
    uint64_t read_to_ns;
    bool is_longest;
};

static bool lacks(const struct loading *loading, const char *what, const char *option,
                  struct error *error)
{
    error_set(error, false, EINVAL, "the samples of %s were saved without %s", loading->name, what);
    return fail_fix(error, "save a run with %s", option);
}

static bool check_details(const struct loading *loading, const struct chunk_head *head,
                          struct error *error)
{
    struct session *session = loading->session;
    struct sample_details *wanted = &session->details;
    if (!head->step_ns && (session->times.count || wanted->quantum_ns))
        return lacks(loading, "times", "no search and no zoom to a stack", error);
    if (wanted->running && !head->details.running)
        return lacks(loading, "the number of running threads", "--latency", error);
    if (wanted->by_latency && !head->details.by_latency)
        return lacks(loading, "their latencies", "--mem-mode", error);
    if (session->needs_cpus && !head->details.cpu)
        return lacks(loading, "their CPUs", "--sort cpu", error);
    if (session->recording_count && wanted->by_latency != head->details.by_latency)
        return fail(error, EINVAL, "%s weighs its samples by latency, and the others do not",
                    loading->name);
    wanted->by_latency = head->details.by_latency;
    return true;
}

static bool add_events(struct loading *loading, const struct chunk_head *head, struct error *error)
{
    struct profile *profile = &loading->session->profile;
    bool claimed[MAX_EVENTS + 1] = {false};
    ARRAY_EACH(saved, head->events) {
        struct profile_event event = *saved;
        event.since_ns =
            event.since_ns > head->time.begin_ns ? event.since_ns + profile->shift_ns : 0;
        event.branch_event = 0;
        uint32_t id = intake_add_event(profile, &event, claimed);
        if (id == NO_ID)
            return fail(error, E2BIG, "%s has more than %d events", loading->name, MAX_EVENTS);
        ARRAY_PUSH(loading->intake.events, (uint16_t)id);
    }
    const uint16_t *ids = loading->intake.events.items;
    for (size_t i = 0; i < head->events.count; i++)
        if (head->events.items[i].branch_event)
            profile->events.items[ids[i]].branch_event = ids[head->events.items[i].branch_event];
    return true;
}

/* A step is taken if it begins in a range, so the time that is taken ends where steps do. */
static uint64_t next_step_edge(const struct chunk_head *head, uint64_t time_ns)
{
    if (time_ns <= head->time.begin_ns || time_ns >= head->time.end_ns)
        return time_ns;
    return time_range_around(time_ns - 1, head->step_ns).end_ns;
}

static void begin_timeline(struct loading *loading, const struct chunk_head *head)
{
    struct session *session = loading->session;
    struct profile *profile = &session->profile;
    struct time_spec *times = &loading->intake.times;
    time_spec_resolve(times, head->time.begin_ns, head->time.end_ns);
    for (struct time_range *range = times->ranges; range < times->ranges + times->count; range++)
        *range = (struct time_range){next_step_edge(head, range->begin_ns),
                                     next_step_edge(head, range->end_ns)};
    if (session->details.quantum_ns % MAX(head->step_ns, 1))
        notes_set(&session->notes, "quantum", "%s has its time in steps of %s, which are not split",
                  loading->name, text_duration(head->step_ns).text);
    loading->time = head->time;
    loading->span =
        times->count ? time_range_overlap(head->time, time_spec_hull(times)) : head->time;
    loading->read_to_ns = head->time.begin_ns;
    if (!head->step_ns)
        timeline_free(&profile->timeline);
    if (!session->recording_count)
        profile->begin_ns = profile->end_ns = loading->span.begin_ns;
    profile->shift_ns = profile->begin_ns - loading->span.begin_ns;
    timeline_lengthen_step(&profile->timeline, head->step_ns);
    /* The longest run gives the duration. */
    loading->is_longest =
        time_range_length_ns(loading->span) >= profile->end_ns - profile->begin_ns;
    if (!loading->is_longest)
        return;
    profile->gaps.count = 0;
    intake_add_gaps_of(session, times, loading->span);
    ARRAY_EACH(gap, head->gaps)
        intake_add_gap(profile, *gap, loading->span);
}

static void skip_to(struct loading *loading, uint64_t time_ns)
{
    if (time_ns <= loading->read_to_ns)
        return;
    loading->missing_ns += time_ns - loading->read_to_ns;
    if (loading->is_longest)
        intake_add_gap(&loading->session->profile,
                       (struct time_range){loading->read_to_ns, time_ns}, loading->span);
}

static void end_run(struct loading *loading)
{
    skip_to(loading, loading->time.end_ns);
    run_intake_free(&loading->intake);
}

static bool begin_run(struct loading *loading, const struct chunk_head *head, struct error *error)
{
    struct session *session = loading->session;
    if (!check_details(loading, head, error))
        return false;
    loading->intake = (struct run_intake){.profile = &session->profile,
                                          .modules = &session->modules,
                                          .run = head->run,
                                          .begin_ns = head->time.begin_ns,
                                          .times = session->times,
                                          .details = session->details,
                                          .by_function = head->by_function};
    begin_timeline(loading, head);
    if (!add_events(loading, head, error) || !session_check_addresses(session, error))
        return false;
    if (!session->recording_count)
        session->source = &saved_profile_source;
    else
        notes_set(&session->notes, "runs",
                  "saved profiles are laid over each other; to join the files of one recording, "
                  "save them as one");
    if (head->stacks != STACKS_OFF)
        session->stacks = head->stacks;
    session->profile.lost_metadata += head->lost_metadata;
    notes_add_new(&session->notes, &head->notes);
    if (session->times.count && !time_range_length_ns(loading->span))
        notes_set(&session->notes, "time",
                  "no step of %s begins in that --time: they are %s long, from %s to %s",
                  loading->name, text_duration(head->step_ns).text,
                  text_timestamp(head->time.begin_ns).text, text_timestamp(head->time.end_ns).text);
    char label[sizeof session->target.label];
    text_format(label, sizeof label, "%s: %s", loading->name, head->target);
    intake_finish(session, label, &head->origin, time_range_length_ns(loading->span));
    return true;
}

static bool take_chunk(void *context, const struct chunk_head *head, const struct chunk *chunk,
                       struct error *error)
{
    struct loading *loading = context;
    if (head->run != loading->intake.run || head->events.count != loading->intake.events.count ||
        head->span.begin_ns < loading->read_to_ns) {
        end_run(loading);
        if (!begin_run(loading, head, error))
            return false;
    }
    skip_to(loading, head->span.begin_ns);
    loading->read_to_ns = head->span.end_ns;
    profile_add_chunk(&loading->intake, chunk);
    return true;
}

bool session_add_saved_profile(struct session *session, const struct input_file *input,
                               struct error *error)
{
    struct loading loading = {session, .name = input->name};
    bool is_damaged = false;
    if (session->listener) {
        error_set(error, false, EINVAL, "%s is a saved profile, which has no single samples",
                  input->name);
        return fail_fix(error, "`pmutop report` shows it, and `pmutop record` keeps each sample");
    }
    bool read = chunk_file_read(input, take_chunk, &loading, &is_damaged, error);
    end_run(&loading);
    if (read && loading.missing_ns)
        notes_set(&session->notes, input->name,
                  "%s is cut or damaged: %s of it are missing, which the duration and the rates "
                  "leave out",
                  input->name, text_duration(loading.missing_ns).text);
    else if (read && is_damaged)
        notes_set(&session->notes, input->name,
                  "%s has bytes that are no part of a profile; they are left out", input->name);
    return read;
}
