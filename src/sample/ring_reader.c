#include "sample/ring_reader.h"

#include <errno.h>
#include <sched.h>

enum { MOST_FIRST_HEARD = 65536, BYTES_BETWEEN_LOOKS = 1024 * 1024 };

/* A thread that starts while we attach can both inherit an event and be given one. The two then
 * sample the same work under different ids, and the first to be heard is the one that counts. */
static bool is_first_heard(struct ring_reader *reader, const struct ring_set *set,
                           const struct sample *sample)
{
    uint32_t known = TABLE_FIND(set->routes, &sample->id);
    if (known == NO_ID) /* another profiler's id, on a sample that the kernel made for both */
        return true;
    const struct route *route = &set->routes.items[known];
    if (reader->first_heard.count > MOST_FIRST_HEARD)
        TABLE_FREE(reader->first_heard);
    struct first_heard wanted = {
        .key = {tracker_origin(&reader->pipeline->tracker, sample)->thread_serial,
                route->sampled->id, (uint16_t)(2 * route->stream + (sample->part == PART_STACK))}};
    uint32_t id = TABLE_INTERN(reader->first_heard, &wanted.key);
    struct first_heard *first = &reader->first_heard.items[id];
    if (!first->id)
        first->id = sample->id;
    return first->id == sample->id || sample->tid <= 0;
}

static inline struct sampled_event *event_of(const struct ring_set *set,
                                             const struct perf_event_header *record)
{
    struct sampled_event *first = set->events.items[0];
    if (set->events.count == 1)
        return first;
    /* Whatever else their layouts have, a sample starts with its id and other records end with it.
     */
    const uint64_t *words = (const void *)record;
    size_t last = record->size / sizeof *words - 1;
    uint32_t known =
        TABLE_FIND(set->routes, &words[record->type == PERF_RECORD_SAMPLE ? MIN(last, 1) : last]);
    return known == NO_ID ? NULL : set->routes.items[known].sampled;
}

static inline bool is_in_focus(const struct focus *focus, const struct sample *sample)
{
    return focus->pid && sample->pid == focus->pid && sample->event == focus->event &&
           (focus->whole_process || id_list_sorted_has(&focus->threads, sample->tid));
}

static void take_sample(struct ring_reader *reader, const struct ring_set *set,
                        struct sampled_event *sampled, int owner,
                        const struct perf_event_header *record)
{
    struct sample sample;
    if (!decode_sample(&sampled->layout, record, &sample)) {
        sampled->lost_in_records++;
        return;
    }
    sampled->heard = true;
    sample.event = sampled->id;
    sample.branch_event = sampled->part == PART_STACK ? 0 : sampled->branch_event;
    sample.part = (uint8_t)sampled->part;
    if (!sampled->per_thread)
        sample.cpu = (uint32_t)owner;
    if (sampled->focused != is_in_focus(&reader->focus, &sample))
        return;
    if (sampled->attrs[0].inherit && sampled->opened.count > sampled->streams.count &&
        !is_first_heard(reader, set, &sample))
        return;
    pipeline_add_sample(reader->pipeline, &sample);
}

static void mark_full(const struct ring_set *set)
{
    ARRAY_EACH(sampled, set->events)
        (*sampled)->newly_full = true;
}

/* The record bears the id of the event that wrote next, whoever lost. */
static void take_loss(const struct ring_set *set, struct sampled_event *sampled,
                      const struct perf_event_header *record, uint64_t lost)
{
    if (record->type == PERF_RECORD_LOST && set->events.count > 1 &&
        sampled->attrs[0].read_format & PERF_FORMAT_LOST)
        mark_full(set); /* so that each reads its own count */
    else
        sampled->lost_in_records += lost;
}

static void take_other(struct ring_reader *reader, const struct ring_set *set,
                       struct sampled_event *sampled, const struct perf_event_header *record)
{
    struct meta meta;
    if (!decode_meta(&sampled->layout, record, &meta))
        return;
    if (meta.kind == META_LOST)
        take_loss(set, sampled, record, meta.lost);
    else if (meta.kind == META_THROTTLE)
        pipeline_tally(reader->pipeline, sampled->id)->throttled += meta_throttles_work(&meta);
    else if (sampled->metadata)
        pipeline_add_meta(reader->pipeline, &meta);
}

static void mark_rings(struct ring_reader *reader, bool metadata)
{
    ARRAY_EACH(set, reader->sets) {
        if (ring_set_is_metadata(*set) != metadata)
            continue;
        ARRAY_EACH(owned, (*set)->rings) {
            if (owned->ring.control)
                ring_mark(&owned->ring);
        }
    }
}

static void drain(struct ring_reader *reader, const struct ring_set *set, struct owned_ring *owned)
{
    struct ring *ring = &owned->ring;
    const struct perf_event_header *record;
    if (ring_is_full(ring))
        mark_full(set);
    while ((record = ring_next(ring, &reader->scratch))) {
        struct sampled_event *sampled = event_of(set, record);
        if (!sampled && record->type == PERF_RECORD_LOST)
            mark_full(set);
        else if (!sampled)
            ring->damaged += record->type == PERF_RECORD_SAMPLE;
        else if (record->type == PERF_RECORD_SAMPLE)
            take_sample(reader, set, sampled, owned->owner, record);
        else
            take_other(reader, set, sampled, record);
        if ((const void *)record == &reader->scratch)
            pipeline_settle(reader->pipeline);
    }
    pipeline_settle(reader->pipeline);
    ring_release(ring);
    set->events.items[0]->lost_in_records += ring->damaged;
    ring->damaged = 0;
}

static void queue_metadata(struct ring_reader *reader)
{
    mark_rings(reader, true);
    ARRAY_EACH(set, reader->sets) {
        if (!ring_set_is_metadata(*set))
            continue;
        ARRAY_EACH(owned, (*set)->rings) {
            if (owned->ring.head != owned->ring.tail)
                drain(reader, *set, owned);
        }
    }
}

/* On a large machine this takes longer than the rings of metadata last, so they are emptied in
 * between. What they bring waits for the next round. */
static void drain_samples(struct ring_reader *reader)
{
    uint64_t bytes = 0;
    ARRAY_EACH(set, reader->sets) {
        if (ring_set_is_metadata(*set))
            continue;
        ARRAY_EACH(owned, (*set)->rings) {
            if (owned->ring.head == owned->ring.tail)
                continue;
            if (bytes > BYTES_BETWEEN_LOOKS) {
                queue_metadata(reader);
                bytes = 0;
            }
            bytes += owned->ring.head - owned->ring.tail;
            drain(reader, *set, owned);
            pipeline_make_room(reader->pipeline);
        }
    }
}

/* Looks through the marked samples, and leaves them where they are. */
static void survey_ring(struct ring_reader *reader, const struct ring_set *set, struct ring ring)
{
    for (const struct perf_event_header *record; (record = ring_next(&ring, &reader->scratch));) {
        const struct sampled_event *sampled =
            record->type == PERF_RECORD_SAMPLE ? event_of(set, record) : NULL;
        struct sample sample;
        if (sampled && !sampled->focused && sampled->part != PART_STACK &&
            decode_sample(&sampled->layout, record, &sample))
            concurrency_note(&reader->pipeline->concurrency, sampled->id, sampled->attrs, &sample);
    }
}

static void survey_samples(struct ring_reader *reader)
{
    ARRAY_EACH(set, reader->sets) {
        for (size_t i = 0; !ring_set_is_metadata(*set) && i < (*set)->rings.count; i++)
            survey_ring(reader, *set, (*set)->rings.items[i].ring);
    }
}

static void report_on_metadata(struct ring_reader *reader)
{
    struct tracker *tracker = &reader->pipeline->tracker;
    struct histogram *histogram = reader->pipeline->histogram;
    ARRAY_EACH(set, reader->sets) {
        struct sampled_event *sampled = (*set)->events.items[0];
        if (!sampled->metadata)
            continue;
        bool was_full = sampled->newly_full; /* an old kernel does not tell of the loss at once */
        uint64_t lost = sampled_event_take_lost(sampled);
        histogram_lost_metadata(histogram, lost);
        if (lost || was_full)
            tracker_doubt(tracker);
        else if (tracker->unwatched[0])
            histogram_unwatched(histogram, tracker->unwatched);
        tracker->unwatched[0] = '\0';
    }
}

static void begin_round(struct producer *producer, bool batch_is_due)
{
    (void)batch_is_due;
    mark_rings((struct ring_reader *)producer, false);
}

static uint64_t read_metadata(struct producer *producer, struct pipeline *pipeline)
{
    struct ring_reader *reader = (struct ring_reader *)producer;
    queue_metadata(reader);
    /* The rings were not marked at one instant, so a record may have come without the one on
     * another CPU that it follows from. A second look finds all that precede the first's newest. */
    uint64_t complete_until = pipeline->tracker.newest_time;
    queue_metadata(reader);
    return complete_until;
}

static bool read_samples(struct producer *producer, struct pipeline *pipeline)
{
    report_on_metadata((struct ring_reader *)producer);
    if (pipeline->setup.details.running)
        survey_samples((struct ring_reader *)producer);
    drain_samples((struct ring_reader *)producer);
    return true;
}

static void account(struct producer *producer, struct pipeline *pipeline)
{
    ARRAY_EACH(set, ((struct ring_reader *)producer)->sets) {
        ARRAY_EACH(sampled, (*set)->events) {
            if (!(*sampled)->metadata)
                sampled_event_account(*sampled, false, pipeline_tally(pipeline, (*sampled)->id));
        }
    }
}

void ring_reader_open(struct ring_reader *reader, struct pipeline *pipeline)
{
    reader->producer = (struct producer){begin_round, read_metadata, read_samples, account};
    reader->pipeline = pipeline;
    pipeline_add_producer(pipeline, &reader->producer);
}

void ring_reader_close(struct ring_reader *reader)
{
    id_list_free(&reader->focus.threads);
    TABLE_FREE(reader->first_heard);
    ARRAY_FREE(reader->sets);
}

void ring_reader_add(struct ring_reader *reader, struct sampled_event *sampled)
{
    TABLE_FREE(reader->first_heard);
    ARRAY_EACH(set, reader->sets) {
        if (ring_set_join(*set, sampled))
            return;
    }
    ARRAY_PUSH(reader->sets, ring_set_create(sampled));
}

void ring_reader_remove(struct ring_reader *reader, struct sampled_event *sampled)
{
    sampled_event_enable(sampled, false);
    pipeline_round(reader->pipeline, false);
    if (!sampled->metadata)
        sampled_event_account(sampled, true, pipeline_tally(reader->pipeline, sampled->id));
    if (sampled->focused)
        reader->focus.pid = 0;
    for (size_t i = reader->sets.count; i-- > 0;) {
        if (!ring_set_leave(reader->sets.items[i], sampled)) {
            ring_set_destroy(reader->sets.items[i]);
            ARRAY_REMOVE(reader->sets, i, 1);
        }
    }
}

void ring_reader_focus(struct ring_reader *reader, const struct sampled_event *copy, int32_t pid)
{
    struct focus *focus = &reader->focus;
    pipeline_round(reader->pipeline, false); /* what came before the copy was there */
    focus->pid = pid;
    focus->event = copy->id;
    focus->whole_process = !copy->per_task;
    focus->threads.ids.count = 0;
    sampled_event_list_threads(copy, &focus->threads);
    id_list_sort(&focus->threads);
}

void ring_reader_find_ended(const struct ring_reader *reader, struct id_list *ended)
{
    CLEANUP(id_list_free) struct id_list threads = {0};
    ARRAY_EACH(set, reader->sets) {
        ARRAY_EACH(sampled, (*set)->events) {
            if (sampled_event_misses_new_threads(*sampled))
                sampled_event_list_threads(*sampled, &threads);
        }
    }
    id_list_sort(&threads);
    ARRAY_EACH(thread, threads.ids) {
        if (sched_getscheduler(*thread) < 0 && errno == ESRCH)
            ARRAY_PUSH(ended->ids, *thread);
    }
}

void ring_reader_close_threads(struct ring_reader *reader, const struct id_list *ended)
{
    pipeline_round(reader->pipeline, false);
    ARRAY_EACH(set, reader->sets) {
        ARRAY_EACH(sampled, (*set)->events) {
            if (sampled_event_misses_new_threads(*sampled))
                sampled_event_close_threads(*sampled, ended);
        }
        ring_set_prune(*set);
    }
}
