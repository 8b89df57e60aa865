/* What a source's counters say beside its samples: its turns on a counter, its losses, and whether
 * it counts without ever giving a sample. */
#include <unistd.h>

#include "base/clock.h"
#include "sample/source.h"

/* Reading counters may take one part in this many of the time. */
enum { READING_PACE = 1000 };
/* An event is silent if it has had a counter this long, and should have overflowed this often. */
#define SILENT_NS (200 * NS_PER_MS)
enum { SILENT_OVERFLOWS = 20 };
/* At a frequency, the kernel starts with a period of 1 and lengthens it only as samples come. */
enum { FIRST_PERIOD_AT_MOST = 1000 };

void source_add_reading(const struct source *source, const struct opened *opened,
                        struct reading *sum)
{
    const struct stream *stream = &source->streams.items[opened->stream];
    struct reading one = {0}; /* a kernel without PERF_FORMAT_LOST writes less */
    if (read(opened->descriptor, &one, sizeof one) <= 0)
        return;
    if (stream->use == STREAM_FOREIGN) {
        sum->foreign_ns += one.running_ns;
        return;
    }
    sum->value += stream->use == STREAM_SAMPLED ? one.value : 0;
    sum->enabled_ns += one.enabled_ns;
    sum->running_ns += one.running_ns;
    sum->lost += one.lost;
}

static struct reading read_all(struct source *source)
{
    struct reading sum = source->of_closed;
    ARRAY_EACH(opened, source->opened)
        source_add_reading(source, opened, &sum);
    source->was_full |= source->newly_full;
    source->newly_full = false;
    return sum;
}

/* A task's event is enabled while the task runs anywhere, but can run in only one place: on its CPU
 * or, if it has none, on its core type. 0 if the places leave some CPUs out. */
static size_t count_places(const struct source *source, size_t *streams)
{
    const struct stream *previous = NULL;
    size_t places = 0;
    *streams = 0;
    ARRAY_EACH(stream, source->streams) {
        if (stream->use == STREAM_FOREIGN)
            continue;
        places += !previous || previous->cpu != stream->cpu;
        previous = stream;
        ++*streams;
    }
    return source->per_thread ? event_core_types(&source->event) : places;
}

/* Between two readings. Both are 0 if they do not tell. */
static struct turns turns_between(const struct source *source, const struct reading *then,
                                  const struct reading *now)
{
    if (now->enabled_ns <= then->enabled_ns || now->running_ns < then->running_ns)
        return (struct turns){0};
    struct turns turns = {now->enabled_ns - then->enabled_ns, now->running_ns - then->running_ns};
    if (!source->per_task)
        return turns;
    size_t streams;
    size_t places = count_places(source, &streams);
    uint64_t foreign_ns = (now->foreign_ns - then->foreign_ns) * streams;
    if (!places || foreign_ns > turns.enabled_ns / 100 * 99) /* the rest is the error of reading */
        return (struct turns){0};
    turns.enabled_ns = (turns.enabled_ns - foreign_ns) / places;
    return turns;
}

static void update_turns(struct source *source, const struct reading *now, struct tally *tally)
{
    const struct reading *then = &source->before_batch;
    /* Samples wait in the ring while we are held up between draining it and reading, and come
     * with the next batch. If that is much shorter, its own share says little about them. */
    if ((now->enabled_ns - then->enabled_ns) * 4 <
        then->enabled_ns - source->before_that.enabled_ns)
        then = &source->before_that;
    struct turns recent = turns_between(source, then, now);
    if (recent.enabled_ns)
        source->running_share = MAX(turns_share(recent), 1e-9);
    turns_add(&tally->turns, turns_between(source, &source->last, now));
}

static bool has_overflowed(const struct source *source)
{
    bool overflowed = source->heard || source->was_full || source->lost_in_records;
    for (size_t i = 0; !overflowed && source->filter && i < source->opened.count; i++)
        overflowed = filter_has_dropped(source->filter, source->opened.items[i].id);
    return overflowed;
}

/* Each thread on each CPU starts its own first period, so those are no overflows. */
static bool is_silent(const struct source *source, const struct reading *now)
{
    const struct perf_event_attr *attr = &source->attrs[0];
    uint64_t period = attr->freq ? FIRST_PERIOD_AT_MOST : attr->sample_period;
    /* With a long period, threads that inherit the event can all end before their first sample. */
    if (attr->inherit && !attr->freq)
        period = MAX(period, period * FIRST_PERIOD_AT_MOST);
    return now->running_ns >= SILENT_NS &&
           now->value / period >= SILENT_OVERFLOWS + source->opened.count;
}

static enum delivery judge_delivery(struct source *source, const struct reading *drained)
{
    source->heard = has_overflowed(source);
    if (source->heard)
        return DELIVERY_WORKS;
    if (is_silent(source, drained))
        return DELIVERY_SILENT;
    return source->attrs[0].freq && source->last.value ? DELIVERY_AWAITED : DELIVERY_UNKNOWN;
}

/* A share scales the samples until the next reading, so one from a short start must not last. */
static void schedule_reading(struct source *source, uint64_t now_ns, uint64_t cost_ns)
{
    uint64_t longest_ns = MIN((now_ns - source->created_ns) / 2, 5 * NS_PER_S);
    source->next_reading_ns = now_ns + MIN(cost_ns * READING_PACE, longest_ns);
}

/* The kernel writes a LOST record only with the next record on that CPU, which may never come, so
 * its own count can be ahead. But on some kernels that count also grows at high rates with room to
 * spare, whichever task runs. */
static uint64_t take_lost(struct source *source)
{
    uint64_t before = source->lost_reported;
    source->lost_reported = MAX(source->lost_in_records, source->was_full ? source->last.lost : 0);
    return source->lost_reported - before;
}

void source_account(struct source *source, bool last, struct tally *tally)
{
    bool hardware = event_is_hardware(&source->event);
    enum event_role role = event_role(&source->attrs[0]);
    bool can_fall_short = source->per_task && (role == ROLE_CLOCK || role == ROLE_CYCLES);
    uint64_t began_ns = clock_now_ns();
    /* A batch that has to wait for its reader gets several readings, and its share spans all. */
    if (tally->running_share <= 0 && source->last.enabled_ns != source->before_batch.enabled_ns) {
        source->before_that = source->before_batch;
        source->before_batch = source->last;
    }
    const struct reading earlier = source->last;
    bool wanted = hardware || can_fall_short || source->newly_full;
    if (last || (wanted && began_ns >= source->next_reading_ns)) {
        /* Not the wall clock, on which losing the CPU for a moment would look like a cost. */
        uint64_t spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        struct reading now = read_all(source);
        if (hardware)
            update_turns(source, &now, tally);
        if (can_fall_short && now.value > source->last.value)
            tally->counted += now.value - source->last.value;
        source->last = now;
        schedule_reading(source, began_ns, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - spent_ns);
    }
    /* The samples of the newest reading may still be in the rings, unless those have been closed.
     */
    if (hardware && !source->focused)
        tally->delivery = judge_delivery(source, last ? &source->last : &earlier);
    tally->running_share = source->running_share;
    tally->lost += take_lost(source);
}

uint64_t source_take_lost(struct source *source)
{
    if (source->newly_full)
        source->last = read_all(source);
    return take_lost(source);
}
