/* What an event's counters say beside its samples: its turns on a counter, its losses, and whether
 * it counts without ever giving a sample. */
#include <unistd.h>

#include "base/clock.h"
#include "sample/sampled_event.h"

/* Reading counters may take one part in this many of the time. */
enum { READING_PACE = 1000 };
/* An event is silent if it has had a counter this long, and should have overflowed this often. */
#define SILENT_NS (200 * NS_PER_MS)
enum { SILENT_OVERFLOWS = 20 };
/* At a frequency, the kernel starts with a period of 1 and lengthens it only as samples come. */
enum { FIRST_PERIOD_AT_MOST = 1000 };

void sampled_event_add_reading(const struct sampled_event *sampled, const struct opened *opened,
                               struct event_reading *sum)
{
    const struct stream *stream = &sampled->streams.items[opened->stream];
    struct event_reading one = {0}; /* a kernel without PERF_FORMAT_LOST writes less */
    if (read(opened->descriptor, &one, sizeof one) <= 0)
        return;
    if (stream->use == STREAM_FOREIGN) {
        sum->foreign_ns += one.counter.running_ns;
        return;
    }
    one.counter.value = stream->use == STREAM_SAMPLED ? one.counter.value : 0;
    reading_add(&sum->counter, one.counter);
    sum->lost += one.lost;
}

static struct event_reading read_all(struct sampled_event *sampled)
{
    struct event_reading sum = sampled->of_closed;
    ARRAY_EACH(opened, sampled->opened)
        sampled_event_add_reading(sampled, opened, &sum);
    sampled->was_full |= sampled->newly_full;
    sampled->newly_full = false;
    return sum;
}

/* A task's event is enabled while the task runs anywhere, but can run in only one place: on its CPU
 * or, if it has none, on its core type. 0 if the places leave some CPUs out. */
static size_t count_places(const struct sampled_event *sampled, size_t *streams)
{
    const struct stream *previous = NULL;
    size_t places = 0;
    *streams = 0;
    ARRAY_EACH(stream, sampled->streams) {
        if (stream->use == STREAM_FOREIGN)
            continue;
        places += !previous || previous->cpu != stream->cpu;
        previous = stream;
        ++*streams;
    }
    return sampled->per_thread ? event_core_types(&sampled->event) : places;
}

/* Between two readings. Both are 0 if they do not tell. */
static struct turns turns_between(const struct sampled_event *sampled,
                                  const struct event_reading *then, const struct event_reading *now)
{
    if (now->counter.enabled_ns <= then->counter.enabled_ns ||
        now->counter.running_ns < then->counter.running_ns)
        return (struct turns){0};
    struct turns turns = {now->counter.enabled_ns - then->counter.enabled_ns,
                          now->counter.running_ns - then->counter.running_ns};
    if (!sampled->per_task)
        return turns;
    size_t streams;
    size_t places = count_places(sampled, &streams);
    uint64_t foreign_ns = (now->foreign_ns - then->foreign_ns) * streams;
    if (!places || foreign_ns > turns.enabled_ns / 100 * 99) /* the rest is the error of reading */
        return (struct turns){0};
    turns.enabled_ns = (turns.enabled_ns - foreign_ns) / places;
    return turns;
}

static void update_turns(struct sampled_event *sampled, const struct event_reading *now,
                         struct tally *tally)
{
    const struct event_reading *then = &sampled->before_batch;
    /* Samples wait in the ring while we are held up between draining it and reading, and come
     * with the next batch. If that is much shorter, its own share says little about them. */
    if ((now->counter.enabled_ns - then->counter.enabled_ns) * 4 <
        then->counter.enabled_ns - sampled->before_that.counter.enabled_ns)
        then = &sampled->before_that;
    struct turns recent = turns_between(sampled, then, now);
    if (recent.enabled_ns)
        sampled->running_share = MAX(turns_rough_share(recent), 1e-9);
    turns_add(&tally->turns, turns_between(sampled, &sampled->last, now));
}

static bool has_overflowed(const struct sampled_event *sampled)
{
    bool overflowed = sampled->heard || sampled->was_full || sampled->lost_in_records;
    for (size_t i = 0; !overflowed && sampled->filter && i < sampled->opened.count; i++)
        overflowed = filter_has_dropped(sampled->filter, sampled->opened.items[i].id);
    return overflowed;
}

/* Each thread on each CPU starts its own first period, so those are no overflows. */
static bool is_silent(const struct sampled_event *sampled, const struct event_reading *now)
{
    const struct perf_event_attr *attr = &sampled->attrs[0];
    uint64_t period = attr->freq ? FIRST_PERIOD_AT_MOST : attr->sample_period;
    /* With a long period, threads that inherit the event can all end before their first sample. */
    if (attr->inherit && !attr->freq)
        period = MAX(period, period * FIRST_PERIOD_AT_MOST);
    return now->counter.running_ns >= SILENT_NS &&
           now->counter.value / period >= SILENT_OVERFLOWS + sampled->opened.count;
}

static enum delivery judge_delivery(struct sampled_event *sampled,
                                    const struct event_reading *drained)
{
    sampled->heard = has_overflowed(sampled);
    if (sampled->heard)
        return DELIVERY_WORKS;
    if (is_silent(sampled, drained))
        return DELIVERY_SILENT;
    return sampled->attrs[0].freq && sampled->last.counter.value ? DELIVERY_AWAITED
                                                                 : DELIVERY_UNKNOWN;
}

/* A share scales the samples until the next reading, so one from a short start must not last. */
static void schedule_reading(struct sampled_event *sampled, uint64_t now_ns, uint64_t cost_ns)
{
    uint64_t longest_ns = MIN((now_ns - sampled->created_ns) / 2, 5 * NS_PER_S);
    sampled->next_reading_ns = now_ns + MIN(cost_ns * READING_PACE, longest_ns);
}

/* The kernel writes a LOST record only with the next record on that CPU, which may never come, so
 * its own count can be ahead. But on some kernels that count also grows at high rates with room to
 * spare, whichever task runs. */
static uint64_t take_lost(struct sampled_event *sampled)
{
    uint64_t before = sampled->lost_reported;
    sampled->lost_reported =
        MAX(sampled->lost_in_records, sampled->was_full ? sampled->last.lost : 0);
    return sampled->lost_reported - before;
}

void sampled_event_account(struct sampled_event *sampled, bool last, struct tally *tally)
{
    if (sampled->part == PART_STACK) { /* they are scaled to the leaves, whatever their share */
        tally->lost += sampled_event_take_lost(sampled);
        return;
    }
    bool hardware = event_is_hardware(&sampled->event);
    enum event_role role = event_role(&sampled->attrs[0]);
    bool can_fall_short =
        sampled->per_task && !sampled->focused && (role == ROLE_CLOCK || role == ROLE_CYCLES);
    uint64_t began_ns = clock_now_ns();
    /* A batch that has to wait for its reader gets several readings, and its share spans all. */
    if (tally->running_share <= 0 &&
        sampled->last.counter.enabled_ns != sampled->before_batch.counter.enabled_ns) {
        sampled->before_that = sampled->before_batch;
        sampled->before_batch = sampled->last;
    }
    const struct event_reading earlier = sampled->last;
    bool wanted = hardware || can_fall_short || sampled->newly_full;
    if (last || (wanted && began_ns >= sampled->next_reading_ns)) {
        /* Not the wall clock, on which losing the CPU for a moment would look like a cost. */
        uint64_t spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        struct event_reading now = read_all(sampled);
        if (hardware)
            update_turns(sampled, &now, tally);
        if (can_fall_short && now.counter.value > sampled->last.counter.value)
            tally->counted += now.counter.value - sampled->last.counter.value;
        sampled->last = now;
        schedule_reading(sampled, began_ns, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - spent_ns);
    }
    /* The samples of the newest reading may still be in the rings, unless those have been closed.
     */
    if (hardware && !sampled->focused)
        tally->delivery = judge_delivery(sampled, last ? &sampled->last : &earlier);
    tally->running_share = sampled->running_share;
    tally->lost += take_lost(sampled);
}

uint64_t sampled_event_take_lost(struct sampled_event *sampled)
{
    if (sampled->newly_full)
        sampled->last = read_all(sampled);
    return take_lost(sampled);
}
