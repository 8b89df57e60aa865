#include "sample/ring_reader.h"

#include "base/clock.h"

enum { MOST_SPEAKERS = 65536 };

void intake_sources_changed(struct intake *intake)
{
    TABLE_FREE(intake->speakers);
}

void intake_focus(struct intake *intake, int32_t pid, uint16_t event)
{
    intake->focus = pid;
    intake->focus_event = event;
    intake->focus_since_ns = clock_now_ns();
}

void intake_free(struct intake *intake)
{
    tracker_free(&intake->tracker);
    unwinder_free(&intake->unwinder);
    backlog_free(&intake->backlog);
    TABLE_FREE(intake->speakers);
    ARRAY_FREE(intake->ring_sets);
}

/* A thread that starts while we attach can both inherit an event and be given one. The two then
 * sample the same work under different ids, and the first to be heard is the one that counts. */
static bool speaks_for_thread(struct intake *intake, const struct ring_set *set,
                              const struct sample *sample, const struct sample_origin *origin)
{
    uint32_t known = TABLE_FIND(set->routes, &sample->id);
    if (known == NO_ID) /* another profiler's id, on a sample that the kernel made for both */
        return true;
    const struct route *route = &set->routes.items[known];
    if (intake->speakers.count > MOST_SPEAKERS)
        TABLE_FREE(intake->speakers);
    struct speaker wanted = {
        .key = {origin->thread_serial, route->sampled->id, (uint16_t)route->stream}};
    uint32_t id = TABLE_INTERN(intake->speakers, &wanted.key);
    struct speaker *speaker = &intake->speakers.items[id];
    if (!speaker->id)
        speaker->id = sample->id;
    return speaker->id == sample->id || sample->tid <= 0;
}

static inline void count_sample(struct intake *intake, uint16_t event, const struct layout *layout,
                                const struct perf_event_header *record, const struct sample *sample,
                                const struct sample_origin *origin)
{
    if (intake->tracker.sink)
        intake->tracker.sink->sample(intake->tracker.sink, event, layout, record, sample);
    histogram_add(intake->histogram, event, sample, origin);
    if (sample->registers) /* the next one's chain will lie where this one's does */
        histogram_settle(intake->histogram);
}

/* Returns whether the sample can be counted now. */
static bool unwind_or_queue(struct intake *intake, const struct sampled_event *sampled,
                            const struct perf_event_header *record, struct sample *sample,
                            const struct sample_origin *origin)
{
    struct unwinder *unwinder = &intake->unwinder;
    return unwind_sample(unwinder, &sampled->layout, origin, UNWIND_IF_READY, sample) ||
           (!backlog_add(&intake->backlog, &sampled->layout, sampled->id, record, sample) &&
            unwind_sample(unwinder, &sampled->layout, origin, UNWIND_AT_ONCE, sample));
}

struct retry {
    struct intake *intake;
    enum unwind_haste haste;
};

static bool take_waiting(void *context, const struct waiting_sample *waiting)
{
    const struct retry *retry = context;
    struct intake *intake = retry->intake;
    const struct perf_event_header *record = (const void *)waiting->record;
    struct sample sample;
    decode_sample(&waiting->layout, record, &sample);
    sample.cpu = waiting->cpu;
    const struct sample_origin *origin = tracker_origin(&intake->tracker, &sample);
    if (!unwind_sample(&intake->unwinder, &waiting->layout, origin, retry->haste, &sample))
        return false;
    count_sample(intake, waiting->event, &waiting->layout, record, &sample, origin);
    return true;
}

void intake_finish_stacks(struct intake *intake)
{
    backlog_retry(&intake->backlog, take_waiting, &(struct retry){intake, UNWIND_PATIENT});
    if (intake->off_cpu)
        off_cpu_count(intake->off_cpu, UNWIND_PATIENT);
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

static void take_sample(struct intake *intake, const struct ring_set *set,
                        struct sampled_event *sampled, int owner,
                        const struct perf_event_header *record)
{
    struct sample sample;
    if (!decode_sample(&sampled->layout, record, &sample)) {
        sampled->lost_in_records++;
        return;
    }
    sampled->heard = true;
    if (!sampled->per_thread)
        sample.cpu = (uint32_t)owner;
    if (sampled->focused !=
        (intake->focus && sample.pid == intake->focus && sampled->id == intake->focus_event &&
         sample.time >= intake->focus_since_ns))
        return;
    const struct sample_origin *origin = tracker_origin(&intake->tracker, &sample);
    if (sampled->attrs[0].inherit && sampled->opened.count > sampled->streams.count &&
        !speaks_for_thread(intake, set, &sample, origin))
        return;
    if (!sample.registers || unwind_or_queue(intake, sampled, record, &sample, origin))
        count_sample(intake, sampled->id, &sampled->layout, record, &sample, origin);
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

static void take_other(struct intake *intake, const struct ring_set *set,
                       struct sampled_event *sampled, const struct perf_event_header *record)
{
    struct meta meta;
    if (!decode_meta(&sampled->layout, record, &meta))
        return;
    if (meta.kind == META_LOST)
        take_loss(set, sampled, record, meta.lost);
    else if (meta.kind == META_THROTTLE)
        histogram_tally(intake->histogram, sampled->id)->throttled += meta_throttles_work(&meta);
    else if (sampled->metadata)
        tracker_queue(&intake->tracker, &meta);
}

static void mark_rings(struct intake *intake, bool metadata)
{
    ARRAY_EACH(set, intake->ring_sets) {
        if (ring_set_is_metadata(*set) != metadata)
            continue;
        ARRAY_EACH(owned, (*set)->rings) {
            if (owned->ring.control)
                ring_mark(&owned->ring);
        }
    }
}

static void drain(struct intake *intake, const struct ring_set *set, struct owned_ring *owned)
{
    struct ring *ring = &owned->ring;
    const struct perf_event_header *record;
    if (ring_is_full(ring))
        mark_full(set);
    while ((record = ring_next(ring, &intake->scratch))) {
        struct sampled_event *sampled = event_of(set, record);
        if (!sampled)
            ring->damaged += record->type == PERF_RECORD_SAMPLE;
        else if (record->type == PERF_RECORD_SAMPLE)
            take_sample(intake, set, sampled, owned->owner, record);
        else
            take_other(intake, set, sampled, record);
        if ((const void *)record == &intake->scratch)
            histogram_settle(intake->histogram);
    }
    histogram_settle(intake->histogram);
    ring_release(ring);
    set->events.items[0]->lost_in_records += ring->damaged;
    ring->damaged = 0;
}

static void drain_rings(struct intake *intake, bool metadata)
{
    ARRAY_EACH(set, intake->ring_sets) {
        if (ring_set_is_metadata(*set) != metadata)
            continue;
        ARRAY_EACH(owned, (*set)->rings) {
            if (owned->ring.head != owned->ring.tail)
                drain(intake, *set, owned);
        }
    }
}

static void report_on_metadata(struct intake *intake)
{
    struct tracker *tracker = &intake->tracker;
    ARRAY_EACH(set, intake->ring_sets) {
        struct sampled_event *sampled = (*set)->events.items[0];
        if (!sampled->metadata)
            continue;
        bool was_full = sampled->newly_full; /* an old kernel does not tell of the loss at once */
        uint64_t lost = sampled_event_take_lost(sampled);
        histogram_lost_metadata(intake->histogram, lost);
        if (lost || was_full)
            tracker_doubt(tracker);
        else if (tracker->unwatched[0])
            histogram_unwatched(intake->histogram, tracker->unwatched);
        tracker->unwatched[0] = '\0';
    }
}

void intake_round(struct intake *intake)
{
    if (intake->off_cpu)
        off_cpu_read(intake->off_cpu, intake->batch_is_due);
    intake->batch_is_due = false;
    /* Whatever a sample depends on was written before it, so it is in the rings by now. */
    mark_rings(intake, false);
    mark_rings(intake, true);
    drain_rings(intake, true);
    /* The rings were not marked at one instant, so a record may have come without the one on
     * another CPU that it follows from. A second look finds all that precede the first's newest. */
    uint64_t complete_until = intake->tracker.newest_time;
    mark_rings(intake, true);
    drain_rings(intake, true);
    tracker_apply_until(&intake->tracker, complete_until);
    report_on_metadata(intake);

    if (intake->unwinder.rules && rule_cache_collect(intake->unwinder.rules))
        backlog_retry(&intake->backlog, take_waiting, &(struct retry){intake, UNWIND_IF_READY});
    drain_rings(intake, false);
    /* Samples that wait still need the mappings of their time. */
    bool settled = !intake->backlog.samples.count;
    if (intake->off_cpu)
        settled &= off_cpu_count(intake->off_cpu, UNWIND_IF_READY);
    if (settled)
        tracker_forget_old(&intake->tracker);
    if (intake->tracker.sink)
        intake->tracker.sink->round_ended(intake->tracker.sink, settled);
}
