#include "perfdata/reader.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "perfdata/deferred_chains.h"
#include "perfdata/encode.h"
#include "perfdata/named_frames.h"
#include "perfdata/provenance.h"
#include "perfdata/record_stream.h"
#include "perfdata/recorded_cgroups.h"
#include "perfdata/recorded_maps.h"
#include "perfdata/recorded_turns.h"
#include "perfdata/recorded_waits.h"

enum { MOST_METADATA = 8 * 1024 * 1024 };

/* What is kept beside each of the header's events. */
struct event_state {
    uint16_t id, branch_event; /* in the profile */
    uint64_t lost_in_ring, lost_by_count, throttled;
    struct turns totals; /* that pmutop wrote at the end, and that scale the periods */
};

/* Where a counter stood at its last sample. */
struct last_value {
    struct {
        uint64_t id, thread;
    } key;
    uint64_t value;
};

struct perf_reader {
    struct producer producer;
    struct pipeline *pipeline;
    struct notes *notes;
    const struct input_file *input;
    struct perf_header header;
    ARRAY(struct event_state) states;
    struct record_stream *records; /* of the file that is being read; or NULL */
    size_t next_file;
    bool ended;
    TABLE(struct last_value) values;
    struct recorded_turns turns;
    struct recorded_maps maps;
    struct deferred_chains deferred;
    struct named_frames named;
    struct recorded_wait wait;
    uint64_t position; /* stands for time where records have none */
    bool timed, too_many_events, is_part;
    struct time_spec times;
    bool surveys;               /* the first pass looks at the samples' times */
    uint64_t first_ns, last_ns; /* of all samples */
    struct recorded_losses losses;
    uint64_t taken;
    uint64_t metadata_count, unusable;
    uint32_t unknown_type; /* of a record of the kernel's that is newer than we are; or 0 */
};

void perf_reader_close(struct perf_reader *reader)
{
    if (!reader)
        return;
    pipeline_remove_producer(reader->pipeline, &reader->producer);
    if (reader->records)
        record_stream_close(reader->records);
    perf_header_free(&reader->header);
    ARRAY_FREE(reader->states);
    ARRAY_FREE(reader->losses.list);
    TABLE_FREE(reader->values);
    recorded_turns_free(&reader->turns);
    recorded_maps_free(&reader->maps);
    deferred_chains_free(&reader->deferred);
    named_frames_free(&reader->named);
    recorded_wait_free(&reader->wait);
    free(reader);
}

static void warn_of_end(struct perf_reader *reader, const struct record_stream *records,
                        uint64_t limit)
{
    const char *name = reader->input->name;
    struct notes *notes = reader->notes;
    uint64_t offset;
    enum input_end end = record_stream_end(records, &offset);
    char problem[96];
    if (end == INPUT_DAMAGED || end == INPUT_UNREADABLE)
        text_format(problem, sizeof problem, "is %s at byte %" PRIu64,
                    end == INPUT_DAMAGED ? "damaged" : "unreadable", offset);
    else if (reader->header.unfinished)
        text_copy(problem, sizeof problem, "is unfinished: its writer was killed, or still runs");
    else if (end == INPUT_CUT || offset < limit || reader->header.features_cut)
        text_copy(problem, sizeof problem, "is cut short");
    else
        return;
    notes_set(notes, name, "warning: %s %s; its whole samples up to there are shown", name,
              problem);
}

/* A recording is one file, or a folder with one more for each writer. */
static struct perf_section section_of(const struct perf_reader *reader, size_t file)
{
    return file ? (struct perf_section){0, UINT64_MAX} : reader->header.records;
}

static struct record_stream *open_stream(const struct perf_reader *reader, size_t file, bool skims)
{
    const struct input_file *input = reader->input;
    return record_stream_open(file ? input->siblings.items[file - 1] : input->file,
                              section_of(reader, file), skims);
}

static void note_loss(struct perf_reader *reader, const struct perf_event_header *record,
                      const struct meta *meta)
{
    uint32_t event = perf_header_event_with(&reader->header, meta->id);
    ARRAY_EXTEND(reader->states, reader->header.events.count);
    struct event_state *state = &reader->states.items[event == NO_ID ? 0 : event];
    if (meta->kind == META_THROTTLE)
        state->throttled += meta_throttles_work(meta);
    else if (record->type == PERF_RECORD_LOST)
        state->lost_in_ring += meta->lost;
    else
        state->lost_by_count += meta->lost;
    if (reader->surveys && record->type == PERF_RECORD_LOST && meta->time)
        ARRAY_PUSH(reader->losses.list, (struct recorded_loss){meta->time, meta->lost});
}

/* Gives the index of its event, or NO_ID if it is of no use. */
static inline uint32_t read_sample(struct perf_reader *reader,
                                   const struct perf_event_header *record, struct sample *sample)
{
    uint32_t index = perf_header_event_of(&reader->header, record);
    if (index == NO_ID ||
        !decode_sample(&reader->header.events.items[index].layout, record, sample))
        return NO_ID;
    if (sample->time && sample->time != UINT64_MAX) {
        reader->first_ns = MIN(reader->first_ns, sample->time);
        reader->last_ns = MAX(reader->last_ns, sample->time);
    }
    return index;
}

static void survey_sample(struct perf_reader *reader, const struct perf_event_header *record)
{
    struct sample sample;
    uint32_t index = reader->header.events.count ? read_sample(reader, record, &sample) : NO_ID;
    if (index != NO_ID && reader->pipeline->setup.details.running)
        concurrency_note(&reader->pipeline->concurrency, index,
                         &reader->header.events.items[index].attr, &sample);
}

/* Those of the kernel are a thread's, and perf does not scale by them. Ours name no thread. */
static void note_totals(struct perf_reader *reader, const struct perf_event_header *record)
{
    int32_t tid;
    uint32_t index = perf_header_event_of(&reader->header, record);
    const struct layout *layout =
        index == NO_ID ? NULL : &reader->header.events.items[index].layout;
    const uint64_t *counters = layout ? decode_read(layout, record, &tid) : NULL;
    if (!counters || tid || layout->read_format != OWN_READ_FORMAT)
        return;
    ARRAY_EXTEND(reader->states, reader->header.events.count);
    reader->states.items[index].totals = (struct turns){counters[1], counters[2]};
}

static void take_metadata(struct perf_reader *reader, const struct perf_event_header *record)
{
    if (recorded_wait_take(&reader->wait, record)) {
        reader->first_ns = MIN(reader->first_ns, reader->wait.wait.time.begin_ns);
        return;
    }
    if (recorded_maps_take(&reader->maps, record))
        return;
    struct meta meta;
    if (reader->metadata_count <= MOST_METADATA && recorded_cgroup_decode(record, &meta)) {
        pipeline_add_meta(reader->pipeline, &meta);
        reader->metadata_count++;
        return;
    }
    if (record->type >= RECORD_ATTR) {
        reader->too_many_events |= !perf_header_absorb(&reader->header, record);
        return;
    }
    if (!reader->header.events.count || reader->metadata_count > MOST_METADATA)
        return;
    if (record->type == PERF_RECORD_READ)
        note_totals(reader, record);
    uint32_t event = perf_header_event_of(&reader->header, record);
    const struct layout *layout = &reader->header.events.items[event == NO_ID ? 0 : event].layout;
    if (record->type == PERF_RECORD_CALLCHAIN_DEFERRED &&
        reader->deferred.chains.count < MOST_METADATA)
        deferred_chains_add(&reader->deferred, layout, record);
    else if (record->type > PERF_RECORD_CALLCHAIN_DEFERRED)
        reader->unknown_type = record->type;
    if (!decode_meta(layout, record, &meta) || meta.kind == META_SWITCH ||
        (meta.kind == META_DATA_MAP && !reader->pipeline->setup.details.addresses))
        return;
    if (meta.kind == META_LOST || meta.kind == META_THROTTLE) {
        note_loss(reader, record, &meta);
        return;
    }
    if (meta.time == UINT64_MAX)
        meta.time = 0;
    if (meta.identity.kind == MODULE_KERNEL) {
        meta.time = 0;
        meta.size = meta.start || meta.size ? meta.size : UINT64_MAX; /* hidden from the writer */
    }
    /* A file of perf's may lack the mappings that an exec made before it was enabled. */
    meta.keeps_mappings = !text_starts_with(reader->header.version, "pmutop ");
    meta.position = meta.identity.kind == MODULE_KERNEL ? 0 : reader->position;
    pipeline_add_meta(reader->pipeline, &meta);
    reader->metadata_count++;
}

static void settle_metadata(struct perf_reader *reader)
{
    task_history_set_host(reader->pipeline->tracker.history, reader->header.host);
    reader->timed = true;
    ARRAY_EACH(event, reader->header.events)
        reader->timed &=
            event->layout.has_trailer && (event->layout.sample_type & PERF_SAMPLE_TIME);
    ARRAY_EACH(pending, reader->pipeline->tracker.pending) {
        /* What the writer found in /proc holds from the start. */
        if (!reader->timed && !reader->input->siblings.count)
            pending->time = pending->position;
    }
    provenance_settle(&reader->header, reader->input->written_ns, &reader->pipeline->tracker);
    if (reader->timed)
        jit_owners_queue_recorded(&reader->pipeline->tracker, &reader->pipeline->setup.sources);
    tracker_apply_until(&reader->pipeline->tracker, UINT64_MAX);
    recorded_maps_hand_over(&reader->maps, reader->pipeline->tracker.history);
    tracker_free(&reader->pipeline->tracker);
}

static void skim_files(struct perf_reader *reader)
{
    for (size_t file = 0; file <= reader->input->siblings.count; file++) {
        struct record_stream *records = open_stream(reader, file, true);
        struct perf_section section = section_of(reader, file);
        for (const struct perf_event_header *record; (record = record_stream_next(records));) {
            reader->position++;
            if (record->type != PERF_RECORD_SAMPLE)
                take_metadata(reader, record);
            else if (reader->surveys)
                survey_sample(reader, record);
        }
        warn_of_end(reader, records,
                    section.offset ? section.offset + MIN(section.size, INT64_MAX) : 0);
        record_stream_close(records);
    }
    reader->position = 0;
}

static bool check_contents(const struct perf_reader *reader, struct error *error)
{
    const char *name = reader->input->name;
    if (!reader->header.events.count)
        return fail(error, EINVAL, "%s describes no event: it is cut or damaged", name);
    bool sampled = false;
    ARRAY_EACH(event, reader->header.events)
        sampled |= event->attr.sample_period != 0;
    if (!sampled) {
        error_set(error, false, EINVAL, "%s holds the counts of `perf stat record`, and no samples",
                  name);
        return fail_fix(error, "`perf stat report` shows it");
    }
    if (reader->too_many_events)
        return fail(error, E2BIG, "%s has more than %d events", name, MAX_EVENTS);
    return reader->metadata_count <= MOST_METADATA ||
           fail(error, E2BIG, "%s has over %s records of mappings and tasks", name,
                text_grouped(MOST_METADATA).text);
}

static inline void add_if_in_time(struct perf_reader *reader, struct sample *sample)
{
    if (reader->times.count && !time_spec_has(&reader->times, sample->time))
        return;
    reader->taken++;
    pipeline_add_sample(reader->pipeline, sample);
}

/* Each counter that the sample read stands for a sample of its own, weighing its increase. */
static void add_counters(struct perf_reader *reader, const struct recorded_event *leader,
                         struct sample *sample)
{
    uint64_t format = leader->layout.read_format;
    size_t times = read_format_time_words(format);
    bool group = format & PERF_FORMAT_GROUP;
    const uint64_t *entry = sample->counters + (group ? 1 + times : 0);
    for (size_t left = group ? MIN(sample->counters[0], UINT16_MAX) : 1; left; left--) {
        struct last_value wanted = {
            .key = {format & PERF_FORMAT_ID ? entry[group ? 1 : 1 + times] : 0,
                    leader->attr.inherit ? (uint32_t)sample->tid : 0}};
        uint32_t event = perf_header_event_with(&reader->header, wanted.key.id);
        if (event != NO_ID) {
            uint32_t id = TABLE_INTERN(reader->values, &wanted.key);
            uint64_t *last = &reader->values.items[id].value;
            sample->period = entry[0] - (entry[0] >= *last ? *last : 0);
            *last = entry[0];
            sample->event = reader->states.items[event].id;
            if (sample->period)
                add_if_in_time(reader, sample);
            sample->branch_event = 0; /* its branches count once */
        }
        entry += read_format_entry_words(format);
    }
}

static void take_read(struct perf_reader *reader, const struct perf_event_header *record)
{
    int32_t tid;
    uint32_t index = perf_header_event_of(&reader->header, record);
    const uint64_t *counters =
        index == NO_ID ? NULL
                       : decode_read(&reader->header.events.items[index].layout, record, &tid);
    if (counters)
        recorded_turns_add(&reader->turns, &reader->header, index, tid, counters);
}

static void drop_stack(struct sample *sample)
{
    sample->chain_length = 0;
    sample->registers = NULL;
    sample->extras &= (uint8_t)~HAS_CALLS;
}

static void take_sample(struct perf_reader *reader, const struct perf_event_header *record)
{
    struct pipeline *pipeline = reader->pipeline;
    if (record->type != PERF_RECORD_SAMPLE) {
        if (record->type == PERF_RECORD_READ)
            take_read(reader, record);
        else if (recorded_wait_take(&reader->wait, record))
            recorded_wait_begin(&reader->wait, &reader->named);
        else if (!pipeline->setup.sources.native)
            named_frames_take(&reader->named, pipeline->tracker.history, pipeline->setup.modules,
                              record);
        return;
    }
    struct sample sample;
    uint32_t index = read_sample(reader, record, &sample);
    if (index == NO_ID) {
        reader->unusable++;
        return;
    }
    const struct recorded_event *event = &reader->header.events.items[index];
    sample.time = reader->timed ? MIN(sample.time, UINT64_MAX - 1) : reader->position;
    sample.event = reader->states.items[index].id;
    sample.branch_event = reader->states.items[index].branch_event;
    bool joined = reader->named.is_pending && named_frames_apply(&reader->named, &sample);
    if (reader->wait.is_pending) {
        reader->wait.is_pending = false;
        reader->taken += recorded_wait_add(&reader->wait, &sample, &reader->times, pipeline);
        return;
    }
    if (pipeline->setup.details.without_stacks)
        drop_stack(&sample);
    else if (!joined)
        joined = deferred_chains_join(&reader->deferred, &sample);
    if (sample.counters)
        recorded_turns_add(&reader->turns, &reader->header, index, sample.tid, sample.counters);
    if (sample.counters && (event->layout.read_format & PERF_FORMAT_ID))
        add_counters(reader, event, &sample);
    else
        add_if_in_time(reader, &sample);
    if (joined)
        pipeline_settle(pipeline);
}

/* Until the histogram should be emptied. Returns whether the file has ended. */
static bool read_some(struct perf_reader *reader)
{
    for (const struct perf_event_header *record; (record = record_stream_next(reader->records));) {
        reader->position++;
        take_sample(reader, record);
        if (record_stream_will_move(reader->records))
            pipeline_settle(reader->pipeline);
        if (histogram_is_urgent(reader->pipeline->histogram))
            return false;
    }
    return true;
}

static bool read_samples(struct producer *producer, struct pipeline *pipeline)
{
    struct perf_reader *reader = (struct perf_reader *)producer;
    if (!reader->records)
        reader->records = open_stream(reader, reader->next_file++, false);
    if (!read_some(reader))
        return false;
    pipeline_settle(pipeline);
    record_stream_close(reader->records);
    reader->records = NULL;
    reader->ended = reader->next_file > reader->input->siblings.count;
    return reader->ended;
}

static void account(struct producer *producer, struct pipeline *pipeline)
{
    const struct perf_reader *reader = (const struct perf_reader *)producer;
    ARRAY_EACH(state, reader->states)
        pipeline_tally(pipeline, state->id)->running_share =
            MAX(turns_rough_share(state->totals), 1e-9);
    if (!reader->ended)
        return;
    /* A writer that reads each event's own count of losses repeats what the rings said. */
    bool repeated = false;
    for (size_t i = 0; i < reader->states.count; i++)
        repeated |= reader->states.items[i].lost_by_count &&
                    (reader->header.events.items[i].attr.read_format & PERF_FORMAT_LOST);
    ARRAY_EACH(state, reader->states) {
        struct tally *tally = pipeline_tally(pipeline, state->id);
        tally->lost += state->lost_by_count + (repeated ? 0 : state->lost_in_ring);
        tally->throttled += state->throttled;
        turns_add(&tally->turns,
                  recorded_turns_of(&reader->turns, (uint32_t)(state - reader->states.items)));
    }
}

struct time_range perf_reader_span(const struct perf_reader *reader)
{
    struct time_range all = {MIN(reader->first_ns, reader->last_ns), reader->last_ns};
    return time_range_overlap(all, time_spec_hull(&reader->times));
}

const struct recorded_losses *perf_reader_losses(const struct perf_reader *reader)
{
    return &reader->losses;
}

const struct time_spec *perf_reader_times(const struct perf_reader *reader)
{
    return &reader->times;
}

bool perf_reader_is_timed(const struct perf_reader *reader)
{
    return reader->timed;
}

void perf_reader_finish(const struct perf_reader *reader)
{
    if (reader->times.count && !reader->taken && reader->last_ns && !reader->is_part)
        notes_set(reader->notes, "time",
                  "no sample of %s is in that --time: they are from %s to %s", reader->input->name,
                  text_timestamp(reader->first_ns).text, text_timestamp(reader->last_ns).text);
    if (reader->deferred.missing)
        notes_set(reader->notes, "deferred",
                  "%s lacks the deferred user stacks of %s samples, which count as truncated",
                  reader->input->name, text_grouped(reader->deferred.missing).text);
    if (reader->unknown_type)
        notes_set(reader->notes, "unknown records",
                  "warning: %s has records of type %" PRIu32
                  ", which this pmutop does not know and leaves out",
                  reader->input->name, reader->unknown_type);
    if (reader->unusable)
        notes_set(
            reader->notes, "unusable",
            "warning: %s has %s samples that are malformed or of no known event, and left out",
            reader->input->name, text_grouped(reader->unusable).text);
}

static bool read_metadata(struct perf_reader *reader, struct error *error)
{
    const struct input_file *input = reader->input;
    if (!perf_header_read(&reader->header, input->file, input->name, error))
        return false;
    if (reader->header.in_directory && !input->siblings.count) {
        error_set(error, false, EINVAL, "%s is one part of a recording", input->name);
        return fail_fix(error, "give the folder that holds it");
    }
    skim_files(reader);
    if (!check_contents(reader, error))
        return false;
    settle_metadata(reader);
    time_spec_resolve(&reader->times, MIN(reader->first_ns, reader->last_ns), reader->last_ns);
    return !task_history_is_full(reader->pipeline->tracker.history) ||
           fail(error, E2BIG, "the forks in %s inherit over %s mappings", input->name,
                text_grouped(MOST_INHERITED_MAPPINGS).text);
}

struct perf_reader *perf_reader_open(const struct input_file *input, struct perf_reading reading,
                                     struct pipeline *pipeline, struct notes *notes,
                                     struct error *error)
{
    struct perf_reader *reader = memory_zeroed(1, sizeof *reader);
    *reader = (struct perf_reader){.producer = {NULL, NULL, read_samples, account},
                                   .pipeline = pipeline,
                                   .notes = notes,
                                   .input = input,
                                   .times = *reading.times,
                                   .is_part = reading.is_part,
                                   .surveys = reading.needs_span || reading.times->in_percent ||
                                              pipeline->setup.details.running,
                                   .first_ns = UINT64_MAX};
    if (!read_metadata(reader, error)) {
        perf_reader_close(reader);
        return NULL;
    }
    ARRAY_EXTEND(reader->states, reader->header.events.count);
    if (reader->header.architecture[0])
        pipeline->unwinder.architecture = architecture_named(reader->header.architecture);
    pipeline_add_producer(pipeline, &reader->producer);
    return reader;
}

const struct perf_header *perf_reader_header(const struct perf_reader *reader)
{
    return &reader->header;
}

void perf_reader_number_event(struct perf_reader *reader, size_t index, uint16_t id,
                              uint16_t branch_event)
{
    reader->states.items[index].branch_event = branch_event;
    reader->states.items[index].id = id;
}

bool perf_reader_scales(const struct perf_reader *reader, size_t index)
{
    return reader->states.items[index].totals.enabled_ns;
}
