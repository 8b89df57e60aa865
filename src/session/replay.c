#include "session/replay.h"

#include <errno.h>

#include "base/text.h"
#include "event/records/records.h"
#include "perfdata/reader.h"
#include "profile/calls.h"
#include "session/advice.h"

/* One that an earlier recording brought, and this one has not yet claimed; or NO_ID. */
static uint32_t find_namesake(const struct profile *profile, const char *name, const bool *claimed)
{
    for (uint32_t id = 0; id < profile->events.count; id++)
        if (!claimed[id] && !profile->events.items[id].counts_branches &&
            text_equal(profile->events.items[id].name, name))
            return id;
    return NO_ID;
}

static bool add_events(struct session *session, struct perf_reader *reader, const char *file_name,
                       struct error *error)
{
    const struct perf_header *header = perf_reader_header(reader);
    struct profile *profile = &session->profile;
    bool claimed[MAX_EVENTS + BRANCH_EVENT_COUNT] = {false};
    for (size_t i = 0; i < header->events.count; i++) {
        const struct perf_event_attr *attr = &header->events.items[i].attr;
        char name[EVENT_NAME_SIZE];
        perf_header_event_name(&header->events.items[i], name, sizeof name);
        uint32_t id = find_namesake(profile, name, claimed);
        if (id == NO_ID && profile->events.count >= MAX_EVENTS)
            return fail(error, E2BIG, "%s has more than %d events", file_name, MAX_EVENTS);
        if (id == NO_ID)
            id = profile_add_event(profile, name, attr);
        claimed[id] = profile->events.items[id].recorded = true;
        if (session->details.branches && attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
            branch_type_lists_branches(attr->branch_sample_type | PERF_SAMPLE_BRANCH_ANY) &&
            !profile->events.items[id].branch_events && profile->events.count <= MAX_EVENTS)
            profile_add_branch_events(profile, (uint16_t)id);
        perf_reader_number_event(reader, i, (uint16_t)id, profile->events.items[id].branch_events);
        if (!session->details.branches && !session->listener &&
            attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
            branch_type_lists_branches(attr->branch_sample_type | PERF_SAMPLE_BRANCH_ANY))
            notes_set(&session->notes, "branch records",
                      "these are the samples; `pmutop report -b` shows their branch records");
        if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
            session->stacks =
                attr->sample_type & PERF_SAMPLE_STACK_USER ? STACKS_UNWOUND : STACKS_FRAME_POINTERS;
    }
    return true;
}

/* The first locations stand for their files, whose debug data is then read on another core. */
static void ask_for_inlined(struct session *session)
{
    enum { FIRST_LOCATIONS = 256 };
    struct store *store = &session->profile.store;
    names_update(&session->names);
    for (size_t i = 0; i < MIN(store->locations.count, FIRST_LOCATIONS); i++)
        calls_at(&session->names, &store->locations.items[i]);
}

static void take_samples(struct session *session, struct pipeline *pipeline)
{
    /* The numbers of a new histogram start anew. */
    session->profile.stack_ids.count = session->profile.key_ids.count = 0;
    for (bool settled = false; !settled;) {
        settled = pipeline_round(pipeline, true);
        pipeline_publish(pipeline, 0);
        profile_absorb(&session->profile, pipeline->histogram);
        if (session->expects_inlined && session->stacks != STACKS_OFF)
            ask_for_inlined(session);
    }
}

static bool check_times(const struct session *session, const struct perf_reader *reader,
                        const char *name, struct error *error)
{
    if (perf_reader_is_timed(reader) ||
        (!session->times.count && !session->details.quantum_ns && !session->details.running))
        return true;
    error_set(error, false, EINVAL, "the samples of %s have no times", name);
    return fail_fix(error, "record without --no-timestamp");
}

/* Recordings have clocks of their own, so each begins where the first does. */
static void begin_timeline(struct session *session, const struct perf_reader *reader,
                           struct histogram *histogram)
{
    struct profile *profile = &session->profile;
    struct time_range span = perf_reader_span(reader);
    if (!perf_reader_is_timed(reader))
        timeline_free(&profile->timeline);
    if (!timeline_is_kept(&profile->timeline))
        return;
    if (!session->recording_count) {
        profile->begin_ns = profile->end_ns = span.begin_ns;
        timeline_choose_step(&profile->timeline, MAX(time_range_length_ns(span), 1));
    }
    profile->shift_ns = profile->begin_ns - span.begin_ns;
    histogram_keep_time(histogram, timeline_step_ns(&profile->timeline));
    ARRAY_EACH(loss, perf_reader_losses(reader)->list) {
        if (time_range_length_ns(span) && time_range_has(span, loss->time_ns))
            timeline_commit(&profile->timeline, loss->time_ns + profile->shift_ns, loss->samples);
    }
}

/* Those of the longest recording, which gives the duration. */
static void note_gaps(struct session *session, const struct perf_reader *reader)
{
    struct profile *profile = &session->profile;
    const struct time_spec *times = perf_reader_times(reader);
    struct time_range span = perf_reader_span(reader);
    uint64_t shift_ns = profile->begin_ns - span.begin_ns;
    if (time_range_length_ns(span) < profile->end_ns - profile->begin_ns)
        return;
    profile->gaps.count = 0;
    for (struct time_range gap = {0}; (gap = time_spec_next_gap(times, gap.begin_ns)).end_ns;) {
        struct time_range within = time_range_overlap(gap, span);
        ARRAY_PUSH(profile->gaps,
                   (struct time_range){within.begin_ns + shift_ns, within.end_ns + shift_ns});
    }
    if (profile->gaps.count && timeline_is_kept(&profile->timeline))
        notes_set(&session->notes, "gaps",
                  "the time between the ranges of --time is left out, and only looks idle");
}

static bool chose_no_events(const char *command_line)
{
    AUTO_FREE char *copy = memory_copy_string(command_line);
    char *rest = copy;
    if (!text_equal(text_base_name(strsep(&rest, " ")), "pmutop"))
        return false;
    for (char *word; (word = strsep(&rest, " ")) && !text_equal(word, "--");)
        if (text_starts_with(word, "--ev") || text_starts_with(word, "--conf") ||
            (*word == '-' && word[1 + strspn(word + 1, "abdgqsBNPRTW")] == 'e'))
            return false;
    return true;
}

static void note_origin(struct session *session, const struct perf_header *header,
                        const struct input_file *input)
{
    struct origin *origin = &session->origin;
    bool is_first = !session->recording_count;
    if (is_first || !text_equal(origin->host, header->host))
        text_copy(origin->host, sizeof origin->host, is_first ? header->host : "several");
    if (is_first || !text_equal(origin->kernel, header->release))
        text_copy(origin->kernel, sizeof origin->kernel, is_first ? header->release : "several");
    origin->has_default_events = chose_no_events(header->command_line);
    origin->date = MAX(origin->date, (time_t)(input->written_ns / NS_PER_S));
}

static void count_recording(struct session *session, const char *name, uint64_t duration_ns)
{
    struct profile *profile = &session->profile;
    char *label = session->target.label;
    if (session->recording_count++)
        text_format(label, sizeof session->target.label, "%zu recordings",
                    session->recording_count);
    else
        text_copy(label, sizeof session->target.label, name);
    profile->end_ns = MAX(profile->end_ns, profile->begin_ns + duration_ns);
    advice_update(profile, &session->notes);
}

bool session_replay(struct session *session, const struct input_file *input, struct error *error)
{
    CLEANUP(pipeline_close) struct pipeline pipeline;
    pipeline_open(&pipeline, &(struct pipeline_setup){.modules = &session->modules,
                                                      .sources = session->names.sources,
                                                      .details = session->details,
                                                      .listener = session->listener});
    struct perf_reading reading = {&session->times, timeline_is_kept(&session->profile.timeline)};
    struct perf_reader *reader =
        perf_reader_open(input, reading, &pipeline, &session->notes, error);
    bool readable = reader && check_times(session, reader, input->name, error) &&
                    add_events(session, reader, input->name, error) &&
                    session_check_running(session, error) &&
                    session_check_addresses(session, error);
    if (readable) {
        begin_timeline(session, reader, pipeline.histogram);
        take_samples(session, &pipeline);
        perf_reader_finish(reader);
        note_gaps(session, reader);
        note_origin(session, perf_reader_header(reader), input);
        count_recording(session, input->name, time_range_length_ns(perf_reader_span(reader)));
    }
    perf_reader_close(reader);
    return readable;
}
