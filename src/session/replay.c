#include "session/replay.h"

#include <errno.h>

#include "base/text.h"
#include "event/cpu_family.h"
#include "event/records/records.h"
#include "perfdata/reader.h"
#include "profile/inlining.h"
#include "session/advice.h"
#include "session/intake.h"
#include "session/saved_profile.h"

static bool add_events(struct session *session, struct perf_reader *reader, const char *file_name,
                       struct error *error)
{
    const struct perf_header *header = perf_reader_header(reader);
    struct profile *profile = &session->profile;
    bool claimed[MAX_EVENTS + 1] = {false};
    for (size_t i = 0; i < header->events.count; i++) {
        const struct perf_event_attr *attr = &header->events.items[i].attr;
        char name[EVENT_NAME_SIZE];
        perf_header_event_name(&header->events.items[i], name, sizeof name);
        uint32_t id = intake_find_event(profile, name, false, claimed);
        if (id == NO_ID && profile->events.count >= MAX_EVENTS)
            return fail(error, E2BIG, "%s has more than %d events", file_name, MAX_EVENTS);
        if (id == NO_ID)
            id = profile_add_event(profile, name, attr);
        claimed[id] = true;
        profile->events.items[id].is_unscaled |= !perf_reader_scales(reader, i);
        if (session->details.branches && attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
            branch_type_lists_branches(attr->branch_sample_type | PERF_SAMPLE_BRANCH_ANY) &&
            !profile->events.items[id].branch_event && profile->events.count <= MAX_EVENTS)
            profile_add_branch_event(profile, (uint16_t)id);
        perf_reader_number_event(reader, i, (uint16_t)id, profile->events.items[id].branch_event);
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
        inline_chain_at(&session->names, &store->locations.items[i]);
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

/* The time that is taken of a recording's whole run, on its own clock. */
static struct time_range span_of(const struct perf_reader *reader, const struct recorded_run *run)
{
    return run ? time_range_overlap(run->span, time_spec_hull(perf_reader_times(reader)))
               : perf_reader_span(reader);
}

/* Separate runs have clocks of their own, so each begins where the first does. */
static void place_in_time(struct session *session, struct time_range span)
{
    struct profile *profile = &session->profile;
    if (!session->recording_count)
        profile->begin_ns = profile->end_ns = span.begin_ns;
    profile->shift_ns = profile->begin_ns - span.begin_ns;
}

static void begin_timeline(struct session *session, const struct perf_reader *reader,
                           struct time_range span, struct histogram *histogram)
{
    struct profile *profile = &session->profile;
    if (!perf_reader_is_timed(reader))
        timeline_free(&profile->timeline);
    if (!timeline_is_kept(&profile->timeline))
        return;
    place_in_time(session, span);
    if (!session->recording_count)
        timeline_choose_step(&profile->timeline, MAX(time_range_length_ns(span), 1));
    histogram_keep_time(histogram, timeline_step_ns(&profile->timeline));
    ARRAY_EACH(loss, perf_reader_losses(reader)->list) {
        if (time_range_length_ns(span) && time_range_has(span, loss->time_ns))
            timeline_commit(&profile->timeline, loss->time_ns + profile->shift_ns, loss->samples);
    }
}

/* Those of the longest run, which gives the duration. */
static void note_gaps(struct session *session, const struct perf_reader *reader,
                      const struct recorded_run *run)
{
    struct profile *profile = &session->profile;
    const struct time_spec *times = perf_reader_times(reader);
    struct time_range span = span_of(reader, run);
    if (time_range_length_ns(span) < profile->end_ns - profile->begin_ns)
        return;
    profile->gaps.count = 0;
    intake_add_gaps_of(session, times, span);
    for (size_t i = 0; run && i < run->gaps.count; i++)
        intake_add_gap(profile, run->gaps.items[i], span);
}

static void note_run(struct session *session, const struct perf_reader *reader,
                     const struct recorded_run *run)
{
    uint64_t missing_ns = 0;
    ARRAY_EACH(gap, run->gaps)
        missing_ns += time_range_length_ns(*gap);
    if (missing_ns)
        notes_set(
            &session->notes, "missing parts",
            "files of this run are missing for %s, which the duration and the rates leave out",
            text_duration(missing_ns).text);
    if (perf_reader_times(reader)->count && !time_range_length_ns(span_of(reader, run)))
        notes_set(&session->notes, "time",
                  "no sample of these files is in that --time: they are from %s to %s",
                  text_timestamp(run->span.begin_ns).text, text_timestamp(run->span.end_ns).text);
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

static struct origin origin_of(const struct perf_header *header, const struct input_file *input)
{
    struct origin origin = {.date = (time_t)(input->written_ns / NS_PER_S),
                            .has_time_of_day = header->has_time_of_day,
                            .to_unix_ns = header->to_unix_ns,
                            .has_default_events = chose_no_events(header->command_line)};
    enum cpu_maker maker = strstr(header->cpu_model, "Intel") ? MAKER_INTEL
                           : strstr(header->cpu_model, "AMD") ? MAKER_AMD
                                                              : MAKER_OTHER;
    text_copy(origin.command, sizeof origin.command, header->command_line);
    text_copy(origin.host, sizeof origin.host, header->host);
    text_copy(origin.kernel, sizeof origin.kernel, header->release);
    text_copy(origin.missed_cache, sizeof origin.missed_cache,
              cpu_cache_of_misses(maker, header->architecture));
    return origin;
}

static bool add_recording(struct session *session, const struct input_file *input,
                          struct error *error)
{
    CLEANUP(pipeline_close) struct pipeline pipeline;
    pipeline_open(&pipeline, &(struct pipeline_setup){.modules = &session->modules,
                                                      .sources = session->names.sources,
                                                      .details = session->details,
                                                      .listener = session->listener});
    struct recorded_run *run = runs_find(&session->runs, input->name);
    struct time_spec times = session->times;
    if (run) {
        task_history_continue(pipeline.tracker.history, &run->tasks);
        time_spec_resolve(&times, run->span.begin_ns, run->span.end_ns);
        times.in_percent = false; /* those were shares of the whole run */
    }
    struct perf_reading reading = {&times, timeline_is_kept(&session->profile.timeline),
                                   run != NULL};
    struct perf_reader *reader =
        perf_reader_open(input, reading, &pipeline, &session->notes, error);
    bool readable = reader && check_times(session, reader, input->name, error) &&
                    add_events(session, reader, input->name, error) &&
                    session_check_running(session, error) &&
                    session_check_addresses(session, error);
    if (readable) {
        begin_timeline(session, reader, span_of(reader, run), pipeline.histogram);
        take_samples(session, &pipeline);
        perf_reader_finish(reader);
        if (!timeline_is_kept(&session->profile.timeline)) /* its span is known only now */
            place_in_time(session, span_of(reader, run));
        note_gaps(session, reader, run);
        struct origin origin = origin_of(perf_reader_header(reader), input);
        if (origin.has_time_of_day && span_of(reader, run).begin_ns)
            origin.date = (time_t)((span_of(reader, run).begin_ns + origin.to_unix_ns) / NS_PER_S);
        intake_finish(session, input->name, &origin, time_range_length_ns(span_of(reader, run)));
        advice_update(&session->profile, &session->notes);
    }
    if (readable && run) {
        note_run(session, reader, run);
        task_history_hand_on(pipeline.tracker.history, &run->tasks);
    }
    perf_reader_close(reader);
    return readable;
}

bool session_replay(struct session *session, const struct input_file *input, struct error *error)
{
    return input_file_is_saved_profile(input) ? session_add_saved_profile(session, input, error)
                                              : add_recording(session, input, error);
}
