#include "sample/intake.h"

enum { MOST_SPEAKERS = 65536 };

void intake_sources_changed(struct intake *intake)
{
    TABLE_FREE(intake->speakers);
}

void intake_free(struct intake *intake)
{
    tracker_free(&intake->tracker);
    TABLE_FREE(intake->speakers);
    ARRAY_FREE(intake->sources);
}

/* A thread that starts while we attach can both inherit an event and be given one. The two then
 * sample the same work under different ids, and the first to be heard is the one that counts. */
static bool speaks_for_thread(struct intake *intake, const struct source *source,
                              const struct stream *stream, const struct sample *sample,
                              const struct place *place)
{
    if (intake->speakers.count > MOST_SPEAKERS)
        TABLE_FREE(intake->speakers);
    struct speaker wanted = {
        .key = {place->thread_serial, source->id, (uint16_t)(stream - source->streams.items)}};
    uint32_t id = TABLE_INTERN(intake->speakers, &wanted.key);
    struct speaker *speaker = &intake->speakers.items[id];
    if (!speaker->id)
        speaker->id = sample->id;
    return speaker->id == sample->id || sample->tid <= 0;
}

static void take_sample(struct intake *intake, struct source *source, const struct stream *stream,
                        const struct perf_event_header *record)
{
    struct sample sample;
    if (!record_decode_sample(&source->layout, record, &sample)) {
        source->lost_in_records++;
        return;
    }
    sample.cpu = (uint32_t)stream->cpu;
    const struct place *place = tracker_place(&intake->tracker, &sample);
    if (stream->descriptors.count > 1 && source->per_task &&
        !speaks_for_thread(intake, source, stream, &sample, place))
        return;
    if (intake->tracker.tap)
        intake->tracker.tap->sample(intake->tracker.tap, source->id, record);
    histogram_add(intake->histogram, source->id, &sample, place);
}

static void take_other(struct intake *intake, struct source *source,
                       const struct perf_event_header *record)
{
    struct meta meta;
    if (!record_decode_meta(&source->layout, record, &meta))
        return;
    if (meta.kind == META_LOST)
        source->lost_in_records += meta.lost;
    else if (meta.kind == META_THROTTLE)
        histogram_tally(intake->histogram, source->id)->throttled += record_throttles_work(&meta);
    else if (source->metadata)
        tracker_queue(&intake->tracker, &meta);
}

static void mark_rings(struct intake *intake, bool metadata)
{
    ARRAY_EACH(source, intake->sources) {
        ARRAY_EACH(stream, (*source)->streams) {
            if ((*source)->metadata == metadata && stream->ring.control)
                ring_mark(&stream->ring);
        }
    }
}

static void drain(struct intake *intake, struct source *source, struct stream *stream)
{
    const struct perf_event_header *record;
    while ((record = ring_next(&stream->ring, &intake->scratch))) {
        if (record->type == PERF_RECORD_SAMPLE)
            take_sample(intake, source, stream, record);
        else
            take_other(intake, source, record);
        if ((const void *)record == &intake->scratch)
            histogram_settle(intake->histogram);
    }
    histogram_settle(intake->histogram);
    ring_release(&stream->ring);
    source->lost_in_records += stream->ring.damaged;
    stream->ring.damaged = 0;
}

static void drain_rings(struct intake *intake, bool metadata)
{
    ARRAY_EACH(source, intake->sources) {
        ARRAY_EACH(stream, (*source)->streams) {
            if ((*source)->metadata == metadata && stream->ring.head != stream->ring.tail)
                drain(intake, *source, stream);
        }
    }
}

static void report_lost_metadata(struct intake *intake)
{
    ARRAY_EACH(each, intake->sources) {
        struct source *source = *each;
        if (source->metadata && source->lost_in_records) {
            histogram_lost_metadata(intake->histogram, source->lost_in_records);
            source->lost_in_records = 0;
            tracker_doubt(&intake->tracker);
        }
    }
}

void intake_round(struct intake *intake)
{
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
    report_lost_metadata(intake);

    drain_rings(intake, false);
    tracker_forget_old(&intake->tracker);
    if (intake->tracker.tap)
        intake->tracker.tap->round_ended(intake->tracker.tap);
}
