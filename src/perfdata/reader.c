#include "perfdata/reader.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "perfdata/deferred_chains.h"
#include "perfdata/provenance.h"
#include "perfdata/record_stream.h"
#include "perfdata/recorded_turns.h"
#include "unwind/unwind.h"

enum { HISTOGRAM_BYTES = 64 * 1024 * 1024, MOST_METADATA = 8 * 1024 * 1024 };

/* What is kept beside each of the header's events. */
struct event_state {
    uint16_t id; /* in the profile */
    uint64_t lost_in_ring, lost_by_count, throttled;
};

/* Where a counter stood at its last sample. */
struct last_value {
    struct {
        uint64_t id, thread;
    } key;
    uint64_t value;
};

struct replay {
    struct session *session;
    const struct input_file *input;
    struct perf_header header;
    ARRAY(struct event_state) states;
    struct tracker tracker;
    struct histogram *histogram;
    struct unwinder unwinder;
    TABLE(struct last_value) values;
    struct recorded_turns turns;
    struct deferred_chains deferred;
    uint64_t position; /* stands for time where records have none */
    bool timed, too_many_events;
    uint64_t first_ns, last_ns;
    uint64_t unusable;
    uint32_t unknown_type; /* of a record of the kernel's that is newer than we are; or 0 */
};

static void replay_free(struct replay *replay)
{
    perf_header_free(&replay->header);
    ARRAY_FREE(replay->states);
    histogram_destroy(replay->histogram);
    unwinder_free(&replay->unwinder);
    tracker_free(&replay->tracker);
    task_history_destroy(replay->tracker.history);
    TABLE_FREE(replay->values);
    recorded_turns_free(&replay->turns);
    deferred_chains_free(&replay->deferred);
}

static void warn_of_end(struct replay *replay, const struct record_stream *records, uint64_t limit)
{
    const char *name = replay->input->name;
    struct notes *notes = &replay->session->notes;
    uint64_t offset;
    enum input_end end = record_stream_end(records, &offset);
    char problem[96];
    if (end == INPUT_DAMAGED || end == INPUT_UNREADABLE)
        text_format(problem, sizeof problem, "is %s at byte %" PRIu64,
                    end == INPUT_DAMAGED ? "damaged" : "unreadable", offset);
    else if (replay->header.unfinished)
        text_copy(problem, sizeof problem, "is unfinished: its writer was killed, or still runs");
    else if (end == INPUT_CUT || offset < limit || replay->header.features_cut)
        text_copy(problem, sizeof problem, "is cut short");
    else
        return;
    notes_set(notes, name, "warning: %s %s; its whole samples up to there are shown", name,
              problem);
}

typedef void record_visitor(struct replay *replay, const struct perf_event_header *record);

static void visit_file(struct replay *replay, int file, struct perf_section section,
                       record_visitor *visit)
{
    struct record_stream *records = record_stream_open(file, section, !replay->histogram);
    for (const struct perf_event_header *record; (record = record_stream_next(records));) {
        replay->position++;
        visit(replay, record);
        if (replay->histogram && record_stream_will_move(records))
            histogram_settle(replay->histogram);
    }
    if (replay->histogram)
        histogram_settle(replay->histogram);
    else
        warn_of_end(replay, records,
                    section.offset ? section.offset + MIN(section.size, INT64_MAX) : 0);
    record_stream_close(records);
}

static void visit_records(struct replay *replay, record_visitor *visit)
{
    replay->position = 0;
    visit_file(replay, replay->input->file, replay->header.records, visit);
    ARRAY_EACH(file, replay->input->siblings)
        visit_file(replay, *file, (struct perf_section){0, UINT64_MAX}, visit);
}

static void note_loss(struct replay *replay, const struct perf_event_header *record,
                      const struct meta *meta)
{
    uint32_t event = perf_header_event_with(&replay->header, meta->id);
    ARRAY_EXTEND(replay->states, replay->header.events.count);
    struct event_state *state = &replay->states.items[event == NO_ID ? 0 : event];
    if (meta->kind == META_THROTTLE)
        state->throttled += meta_throttles_work(meta);
    else if (record->type == PERF_RECORD_LOST)
        state->lost_in_ring += meta->lost;
    else
        state->lost_by_count += meta->lost;
}

static void take_metadata(struct replay *replay, const struct perf_event_header *record)
{
    if (record->type == PERF_RECORD_SAMPLE)
        return;
    if (record->type >= RECORD_ATTR) {
        replay->too_many_events |= !perf_header_absorb(&replay->header, record);
        return;
    }
    if (!replay->header.events.count || replay->tracker.arrivals > MOST_METADATA)
        return;
    uint32_t event = perf_header_event_of(&replay->header, record);
    const struct layout *layout = &replay->header.events.items[event == NO_ID ? 0 : event].layout;
    struct meta meta;
    if (record->type == PERF_RECORD_CALLCHAIN_DEFERRED &&
        replay->deferred.chains.count < MOST_METADATA)
        deferred_chains_add(&replay->deferred, layout, record);
    else if (record->type > PERF_RECORD_CALLCHAIN_DEFERRED)
        replay->unknown_type = record->type;
    if (!decode_meta(layout, record, &meta))
        return;
    if (meta.kind == META_LOST || meta.kind == META_THROTTLE) {
        note_loss(replay, record, &meta);
        return;
    }
    if (meta.time == UINT64_MAX)
        meta.time = 0;
    if (meta.identity.kind == MODULE_KERNEL) {
        meta.time = 0;
        meta.size = meta.start || meta.size ? meta.size : UINT64_MAX; /* hidden from the writer */
    }
    /* As perf does: a file may lack the mappings that an exec made before it was enabled. */
    if (meta.kind == META_EXEC)
        meta.kind = META_NAME;
    tracker_queue(&replay->tracker, &meta);
    ARRAY_LAST(replay->tracker.pending).arrival =
        meta.identity.kind == MODULE_KERNEL ? 0 : replay->position;
}

static void apply_metadata(struct replay *replay)
{
    replay->timed = true;
    ARRAY_EACH(event, replay->header.events)
        replay->timed &=
            event->layout.has_trailer && (event->layout.sample_type & PERF_SAMPLE_TIME);
    ARRAY_EACH(pending, replay->tracker.pending) {
        /* What the writer found in /proc holds from the start. */
        if (!replay->timed && !replay->input->siblings.count)
            pending->meta.time = pending->arrival;
    }
    provenance_settle(&replay->header, replay->input->written_ns, &replay->tracker);
    tracker_apply_until(&replay->tracker, UINT64_MAX);
    tracker_free(&replay->tracker);
}

/* One that an earlier recording brought, and this one has not yet claimed; or NO_ID. */
static uint32_t find_namesake(const struct replay *replay, const char *name, size_t earlier,
                              size_t claimed)
{
    for (uint32_t id = 0; id < earlier; id++) {
        bool taken = !text_equal(replay->session->profile.events.items[id].name, name);
        for (size_t i = 0; !taken && i < claimed; i++)
            taken = replay->states.items[i].id == id;
        if (!taken)
            return id;
    }
    return NO_ID;
}

static bool add_events(struct replay *replay, struct error *error)
{
    struct profile *profile = &replay->session->profile;
    size_t earlier = profile->events.count;
    if (!replay->header.events.count)
        return fail(error, EINVAL, "%s describes no event: it is cut or damaged",
                    replay->input->name);
    bool sampled = false;
    ARRAY_EACH(event, replay->header.events)
        sampled |= event->attr.sample_period != 0;
    if (!sampled) {
        error_set(error, false, EINVAL, "%s holds the counts of `perf stat record`, and no samples",
                  replay->input->name);
        return fail_fix(error, "`perf stat report` shows it");
    }
    ARRAY_EXTEND(replay->states, replay->header.events.count);
    for (size_t i = 0; i < replay->header.events.count; i++) {
        const struct recorded_event *event = &replay->header.events.items[i];
        char name[EVENT_NAME_SIZE];
        perf_header_event_name(event, name, sizeof name);
        uint32_t id = find_namesake(replay, name, earlier, i);
        if (replay->too_many_events || (id == NO_ID && profile->events.count == MAX_EVENTS))
            return fail(error, E2BIG, "%s has more than %d events", replay->input->name,
                        MAX_EVENTS);
        replay->states.items[i].id =
            id == NO_ID ? profile_add_event(profile, name, &event->attr) : (uint16_t)id;
        profile->events.items[replay->states.items[i].id].recorded = true;
        if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
            replay->session->stacks = event->attr.sample_type & PERF_SAMPLE_STACK_USER
                                          ? STACKS_UNWOUND
                                          : STACKS_FRAME_POINTERS;
    }
    return true;
}

static void hand_over(struct replay *replay)
{
    histogram_settle(replay->histogram);
    histogram_publish(replay->histogram, 0);
    profile_absorb(&replay->session->profile, replay->histogram);
}

/* Each counter that the sample read stands for a sample of its own, weighing its increase. */
static void add_counters(struct replay *replay, const struct recorded_event *leader,
                         struct sample *sample, const struct sample_origin *origin)
{
    uint64_t format = leader->layout.read_format;
    size_t times = read_format_time_words(format);
    bool group = format & PERF_FORMAT_GROUP;
    const uint64_t *entry = sample->counters + (group ? 1 + times : 0);
    for (size_t left = group ? MIN(sample->counters[0], UINT16_MAX) : 1; left; left--) {
        struct last_value wanted = {
            .key = {format & PERF_FORMAT_ID ? entry[group ? 1 : 1 + times] : 0,
                    leader->attr.inherit ? (uint32_t)sample->tid : 0}};
        uint32_t event = perf_header_event_with(&replay->header, wanted.key.id);
        if (event != NO_ID) {
            uint32_t id = TABLE_INTERN(replay->values, &wanted.key);
            uint64_t *last = &replay->values.items[id].value;
            sample->period = entry[0] - (entry[0] >= *last ? *last : 0);
            *last = entry[0];
            if (sample->period)
                histogram_add(replay->histogram, replay->states.items[event].id, sample, origin);
        }
        entry += read_format_entry_words(format);
    }
}

static void take_read(struct replay *replay, const struct perf_event_header *record)
{
    int32_t tid;
    uint32_t index = perf_header_event_of(&replay->header, record);
    const uint64_t *counters =
        index == NO_ID ? NULL
                       : decode_read(&replay->header.events.items[index].layout, record, &tid);
    if (counters)
        recorded_turns_add(&replay->turns, &replay->header, index, tid, counters);
}

static void take_sample(struct replay *replay, const struct perf_event_header *record)
{
    if (record->type == PERF_RECORD_READ)
        take_read(replay, record);
    if (record->type != PERF_RECORD_SAMPLE)
        return;
    uint32_t index = perf_header_event_of(&replay->header, record);
    const struct recorded_event *event =
        index == NO_ID ? NULL : &replay->header.events.items[index];
    struct sample sample;
    if (!event || !decode_sample(&event->layout, record, &sample)) {
        replay->unusable++;
        return;
    }
    if (sample.time && sample.time != UINT64_MAX) {
        replay->first_ns = MIN(replay->first_ns, sample.time);
        replay->last_ns = MAX(replay->last_ns, sample.time);
    }
    sample.time = replay->timed ? MIN(sample.time, UINT64_MAX - 1) : replay->position;
    const struct sample_origin *origin = tracker_origin(&replay->tracker, &sample);
    bool joined = deferred_chains_join(&replay->deferred, &sample);
    if (sample.counters)
        recorded_turns_add(&replay->turns, &replay->header, index, sample.tid, sample.counters);
    if (sample.registers)
        unwind_sample(&replay->unwinder, &event->layout, origin, UNWIND_PATIENT, &sample);
    if (sample.counters && (event->layout.read_format & PERF_FORMAT_ID))
        add_counters(replay, event, &sample, origin);
    else
        histogram_add(replay->histogram, replay->states.items[index].id, &sample, origin);
    if (sample.registers || joined)
        histogram_settle(replay->histogram);
    if (histogram_is_urgent(replay->histogram))
        hand_over(replay);
}

static void add_losses_and_turns(struct replay *replay)
{
    /* A writer that reads each event's own count of losses repeats what the rings said. */
    bool repeated = false;
    for (size_t i = 0; i < replay->states.count; i++)
        repeated |= replay->states.items[i].lost_by_count &&
                    (replay->header.events.items[i].attr.read_format & PERF_FORMAT_LOST);
    ARRAY_EACH(state, replay->states) {
        struct profile_event *event = &replay->session->profile.events.items[state->id];
        event->lost += state->lost_by_count + (repeated ? 0 : state->lost_in_ring);
        event->throttled += state->throttled;
        turns_add(&event->turns,
                  recorded_turns_of(&replay->turns, (uint32_t)(state - replay->states.items)));
    }
}

static void note_omissions(const struct replay *replay)
{
    if (replay->deferred.missing)
        notes_set(&replay->session->notes, "deferred",
                  "%s lacks the deferred user stacks of %s samples, which count as truncated",
                  replay->input->name, text_grouped(replay->deferred.missing).text);
    if (replay->unknown_type)
        notes_set(&replay->session->notes, "unknown records",
                  "warning: %s has records of type %" PRIu32
                  ", which this pmutop does not know and leaves out",
                  replay->input->name, replay->unknown_type);
    if (replay->unusable)
        notes_set(
            &replay->session->notes, "unusable",
            "warning: %s has %s samples that are malformed or of no known event, and left out",
            replay->input->name, text_grouped(replay->unusable).text);
}

bool recording_read(struct session *session, const struct input_file *input, struct error *error)
{
    CLEANUP(replay_free)
    struct replay replay = {.session = session, .input = input, .first_ns = UINT64_MAX};
    if (!perf_header_read(&replay.header, input->file, input->name, error))
        return false;
    if (replay.header.in_directory && !input->siblings.count) {
        error_set(error, false, EINVAL, "%s is one part of a recording", input->name);
        return fail_fix(error, "give the folder that holds it");
    }
    replay.tracker.history = task_history_create(&session->modules);
    visit_records(&replay, take_metadata);
    if (!add_events(&replay, error))
        return false;
    if (replay.tracker.arrivals > MOST_METADATA)
        return fail(error, E2BIG, "%s has over %s records of mappings and tasks", input->name,
                    text_grouped(MOST_METADATA).text);
    apply_metadata(&replay);
    if (task_history_are_full(replay.tracker.history))
        return fail(error, E2BIG, "the forks in %s inherit over %s mappings", input->name,
                    text_grouped(MOST_INHERITED_MAPPINGS).text);

    replay.unwinder.history = replay.tracker.history;
    replay.unwinder.sources = session->sources;
    replay.unwinder.architecture = replay.header.architecture[0]
                                       ? architecture_named(replay.header.architecture)
                                       : architecture_native();
    replay.histogram = histogram_create(replay.tracker.history, HISTOGRAM_BYTES, session->by_cpu);
    visit_records(&replay, take_sample);
    hand_over(&replay);
    add_losses_and_turns(&replay);
    note_omissions(&replay);
    session_add_recording(session, input->name,
                          replay.last_ns - MIN(replay.first_ns, replay.last_ns));
    return true;
}
