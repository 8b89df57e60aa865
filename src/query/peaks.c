#include "query/peaks.h"

#include <math.h>

/* Heights are compared over this much time, so that one lucky step does not pass for a burst. */
#define JUDGED_NS (300 * NS_PER_MS)
#define LEAST_RISE 1.15
/* In standard deviations of the number of samples that the usual rate would give. */
#define LEAST_SURPRISE 4
/* Waits are timed, and one alone can be a stall. So much of their time counts as a sample. */
#define TELLING_WAIT_NS (5.0 * NS_PER_MS)

static double rate_of(const struct series_point *point)
{
    return point->period.whole / seconds_from_ns(MAX(time_range_length_ns(point->time), 1));
}

static int lowest_first(const void *left, const void *right)
{
    return COMPARE(rate_of(left), rate_of(right));
}

static struct time_range span_of(const struct series *series)
{
    return (struct time_range){series->points.items[0].time.begin_ns,
                               ARRAY_LAST(series->points).time.end_ns};
}

/* By time, in which what was sampled between the steps counts as idle. */
static double median_rate(const struct series *series)
{
    CLEANUP(series_free) struct series sorted = {0};
    uint64_t above_ns = 0;
    ARRAY_APPEND(sorted.points, series->points.items, series->points.count);
    ARRAY_SORT(sorted.points, lowest_first);
    for (size_t i = sorted.points.count; i-- > 0;) {
        above_ns += time_range_length_ns(sorted.points.items[i].time);
        if (above_ns > (time_range_length_ns(span_of(series)) - series->missing_ns) / 2)
            return rate_of(&sorted.points.items[i]);
    }
    return 0;
}

static bool is_seen(const struct peak_list *seen, const struct series_point *point)
{
    ARRAY_EACH(time, seen->times) {
        if (point->time.begin_ns <= time->end_ns && point->time.end_ns >= time->begin_ns)
            return true;
    }
    return false;
}

struct window {
    size_t first, end;
    double rate, samples;
};

/* The unseen points that begin within the judged time from one of them. */
static struct window window_from(const struct series *series, const struct peak_list *seen,
                                 size_t first, uint64_t judged_ns)
{
    const struct series_point *points = series->points.items;
    struct time_range time = {points[first].time.begin_ns, points[first].time.begin_ns + judged_ns};
    struct window window = {first, first, 0, 0};
    for (; window.end < series->points.count && points[window.end].time.begin_ns < time.end_ns &&
           !is_seen(seen, &points[window.end]);
         window.end++) {
        window.rate += points[window.end].period.whole;
        window.samples += points[window.end].period.samples;
    }
    if (window.end > first)
        time.end_ns = MAX(time.end_ns, points[window.end - 1].time.end_ns);
    window.rate /= seconds_from_ns(MAX(time_range_length_ns(time), 1));
    return window;
}

/* Whether a point, and the gap between it and a peak, keep up a level. */
static bool joins(const struct series_point *point, struct time_range peak, double level)
{
    struct time_range added = point->time.begin_ns < peak.begin_ns
                                  ? (struct time_range){point->time.begin_ns, peak.begin_ns}
                                  : (struct time_range){peak.end_ns, point->time.end_ns};
    return point->period.whole > level * seconds_from_ns(time_range_length_ns(added));
}

static void widen(const struct series *series, size_t top, double level, struct peak *peak)
{
    const struct series_point *points = series->points.items;
    double period = points[top].period.whole;
    peak->time = points[top].time;
    for (size_t i = top; i-- > 0 && joins(&points[i], peak->time, level);) {
        peak->time.begin_ns = points[i].time.begin_ns;
        period += points[i].period.whole;
    }
    for (size_t i = top + 1; i < series->points.count && joins(&points[i], peak->time, level);
         i++) {
        peak->time.end_ns = points[i].time.end_ns;
        period += points[i].period.whole;
    }
    peak->rate = period / seconds_from_ns(MAX(time_range_length_ns(peak->time), 1));
}

/* Steps that are much shorter than the judged time would only end a peak at their first dip. */
static struct series coarser(const struct series *series, uint64_t length_ns)
{
    struct series merged = {.missing_ns = series->missing_ns};
    ARRAY_EACH(point, series->points) {
        struct series_point *last = merged.points.count ? &ARRAY_LAST(merged.points) : NULL;
        if (!last || last->time.begin_ns / length_ns != point->time.begin_ns / length_ns) {
            ARRAY_PUSH(merged.points, (struct series_point){.time = point->time});
            last = &ARRAY_LAST(merged.points);
        }
        last->time.end_ns = point->time.end_ns;
        last->period.whole += point->period.whole;
        last->period.samples +=
            series->has_waits ? point->period.whole / TELLING_WAIT_NS : point->period.samples;
    }
    return merged;
}

static bool stands_out(struct window window, double usual_rate)
{
    double usual_samples = window.samples * usual_rate / fmax(window.rate, 1e-9);
    return window.rate > usual_rate * LEAST_RISE &&
           window.samples - usual_samples > LEAST_SURPRISE * sqrt(usual_samples);
}

static bool find_highest(const struct series *fine, const struct peak_list *seen, struct peak *peak)
{
    if (!fine->points.count)
        return false;
    uint64_t judged_ns = MIN(JUDGED_NS, time_range_length_ns(span_of(fine)) / 10 + 1);
    CLEANUP(series_free)
    struct series series = coarser(fine, round_length_below(judged_ns / 3 + 1));
    const struct series_point *points = series.points.items;
    struct window best = {0};
    peak->usual_rate = median_rate(&series);
    for (size_t i = 0; i < series.points.count; i++) {
        struct window window = window_from(&series, seen, i, judged_ns);
        /* At the rate of the history, a second has too few samples to tell. */
        bool is_sparse = time_range_length_ns(points[i].time) == NS_PER_S;
        for (uint64_t seconds = 2;
             is_sparse && seconds <= 8 && !stands_out(window, peak->usual_rate); seconds *= 2)
            window = window_from(&series, seen, i, seconds * NS_PER_S);
        best = window.rate > best.rate && stands_out(window, peak->usual_rate) ? window : best;
    }
    if (best.first == best.end)
        return false;
    size_t top = best.first;
    for (size_t i = best.first; i < best.end; i++) {
        double seconds = seconds_from_ns(MAX(time_range_length_ns(points[i].time), judged_ns / 3));
        double top_seconds =
            seconds_from_ns(MAX(time_range_length_ns(points[top].time), judged_ns / 3));
        top = points[i].period.whole * top_seconds > points[top].period.whole * seconds ? i : top;
    }
    widen(&series, top, (peak->usual_rate + best.rate) / 2, peak);
    return true;
}

double peak_excess(const struct peak *peak)
{
    return (peak->rate - peak->usual_rate) * seconds_from_ns(time_range_length_ns(peak->time));
}

bool peak_find(const struct series *fine, const struct peak_list *seen, struct peak *peak)
{
    enum { MOST_STALLS = 16 };
    struct peak_list tried = {0};
    bool found = find_highest(fine, seen, peak);
    ARRAY_APPEND(tried.times, seen->times.items, seen->times.count);
    struct peak next = found ? *peak : (struct peak){0};
    for (int i = 0; found && fine->has_waits && i < MOST_STALLS; i++) {
        ARRAY_PUSH(tried.times, next.time);
        if (!find_highest(fine, &tried, &next))
            break;
        *peak = peak_excess(&next) > peak_excess(peak) ? next : *peak;
    }
    ARRAY_FREE(tried.times);
    return found;
}
