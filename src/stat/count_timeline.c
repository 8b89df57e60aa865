#include "stat/count_timeline.h"

#include "base/text.h"

static struct count *copy_row(const struct counts *counts, const struct count *row)
{
    if (!row)
        return NULL;
    struct count *copy = counts_new_row(counts);
    array_copy(copy, row, counts_row_length(counts) * sizeof *row);
    return copy;
}

static void append_part(struct counts *counts, const struct counts_part *part)
{
    ARRAY_PUSH(counts->parts, *part);
    ARRAY_LAST(counts->parts).own = copy_row(counts, part->own);
    ARRAY_LAST(counts->parts).subtree = copy_row(counts, part->subtree);
}

static struct counts copy_of(const struct counts *counts)
{
    struct counts copy = *counts;
    memset(&copy.events, 0, sizeof copy.events);
    memset(&copy.saved_metrics, 0, sizeof copy.saved_metrics);
    memset(&copy.parts, 0, sizeof copy.parts);
    memset(&copy.mpi.calls, 0, sizeof copy.mpi.calls);
    memset(&copy.job.spreads, 0, sizeof copy.job.spreads);
    memset(&copy.notes, 0, sizeof copy.notes);
    ARRAY_APPEND(copy.events, counts->events.items, counts->events.count);
    ARRAY_APPEND(copy.saved_metrics, counts->saved_metrics.items, counts->saved_metrics.count);
    ARRAY_APPEND(copy.mpi.calls, counts->mpi.calls.items, counts->mpi.calls.count);
    ARRAY_APPEND(copy.job.spreads, counts->job.spreads.items, counts->job.spreads.count);
    ARRAY_APPEND(copy.notes.list, counts->notes.list.items, counts->notes.list.count);
    copy.totals = copy_row(counts, counts->totals);
    ARRAY_EACH(part, counts->parts)
        append_part(&copy, part);
    return copy;
}

/* How long a row was counted for: as its counters tell, or else by the clock. */
static double span_ns(const struct counts *counts, const struct count *row)
{
    double longest_ns = 0;
    for (size_t i = 0; i < counts->events.count; i++)
        if (row[i].running_pct > 0)
            longest_ns = fmax(longest_ns, 100 * row[i].running_ns / row[i].running_pct);
    return longest_ns > 0 ? longest_ns : fmax(1e9 * counts->elapsed_s, 1);
}

static double share_pct(const struct count *count)
{
    return isnan(count->value) ? 0 : isnan(count->running_pct) ? 100 : count->running_pct;
}

/* A stretch without a value is one more without a counter, and is scaled for. */
static void add_row(const struct counts *earlier, struct count *sum, const struct counts *later,
                    const struct count *row)
{
    if (!sum || !row)
        return;
    double earlier_ns = span_ns(earlier, sum);
    double later_share = span_ns(later, row) / (earlier_ns + span_ns(later, row));
    /* Without its formula, a metric's value for two intervals is not known. */
    for (size_t i = earlier->events.count; i < counts_row_length(earlier); i++)
        sum[i].value = NAN;
    for (size_t i = 0; i < earlier->events.count; i++) {
        double value = isnan(row[i].value)   ? sum[i].value / (1 - later_share)
                       : isnan(sum[i].value) ? row[i].value / later_share
                                             : sum[i].value + row[i].value;
        if (!isfinite(value))
            continue;
        sum[i] = (struct count){
            value, share_pct(&sum[i]) * (1 - later_share) + share_pct(&row[i]) * later_share,
            fmax(sum[i].running_ns, 0) + fmax(row[i].running_ns, 0), NAN, false};
    }
}

static bool is_same_part(enum split split, const struct counts_part *one,
                         const struct counts_part *other)
{
    if (split == SPLIT_CPU)
        return one->cpu == other->cpu;
    if (split_groups_cpus(split))
        return one->socket == other->socket && one->die == other->die && one->core == other->core &&
               one->node == other->node;
    return one->pid == other->pid && (split == SPLIT_PROCESS || one->tid == other->tid) &&
           text_equal(one->region, other->region);
}

/* Parts keep their order from one interval to the next, so the search starts at `likely`. */
static struct counts_part *find_part(const struct counts *counts, const struct counts_part *wanted,
                                     size_t likely)
{
    for (size_t i = 0; i < counts->parts.count; i++) {
        struct counts_part *part = &counts->parts.items[(likely + i) % counts->parts.count];
        if (is_same_part(counts->split, part, wanted))
            return part;
    }
    return NULL;
}

/* Moves the last process to below its parent, after that one's other descendants. */
static void place_in_tree(struct counts *sum)
{
    struct counts_part child = ARRAY_LAST(sum->parts);
    struct counts_part *parent = find_part(sum, &(struct counts_part){.pid = child.ppid}, 0);
    struct counts_part *last = &ARRAY_LAST(sum->parts);
    if (!parent || parent == last) {
        last->depth = 0;
        return;
    }
    struct counts_part *place = parent + 1;
    while (place < last && place->depth > parent->depth)
        place++;
    array_copy(place + 1, place, (size_t)(last - place) * sizeof *place);
    *place = child;
    place->depth = parent->depth + 1;
}

static void add_later(struct counts *sum, const struct counts *later)
{
    size_t next = 0;
    add_row(sum, sum->totals, later, later->totals);
    ARRAY_EACH(part, later->parts) {
        struct counts_part *known = find_part(sum, part, next);
        if (!known) {
            append_part(sum, part);
            if (sum->split == SPLIT_PROCESS)
                place_in_tree(sum);
            continue;
        }
        next = (size_t)(known - sum->parts.items) + 1;
        text_copy(known->comm, sizeof known->comm, part->comm);
        add_row(sum, known->own, later, part->own);
        add_row(sum, known->subtree, later, part->subtree);
    }
    sum->elapsed_s += later->elapsed_s;
    sum->time_s = later->time_s;
    /* These are of the whole run, and come with its last interval. */
    sum->user_s = later->user_s;
    sum->system_s = later->system_s;
    sum->peak_memory_bytes = later->peak_memory_bytes;
    sum->exit_status = later->exit_status;
    notes_add_new(&sum->notes, &later->notes);
}

bool count_timeline_continues_with(const struct count_timeline *timeline,
                                   const struct counts *counts)
{
    const struct counts *sum = &timeline->sum;
    if (!timeline->points.count || !(counts->time_s > ARRAY_LAST(timeline->points).time_s) ||
        counts->split != sum->split || counts->events.count != sum->events.count ||
        counts->saved_metrics.count != sum->saved_metrics.count ||
        !text_equal(counts->target, sum->target))
        return false;
    for (size_t i = 0; i < sum->events.count; i++)
        if (!text_equal(counts->events.items[i].name, sum->events.items[i].name))
            return false;
    for (size_t i = 0; i < sum->saved_metrics.count; i++)
        if (!text_equal(counts->saved_metrics.items[i].name, sum->saved_metrics.items[i].name))
            return false;
    return true;
}

static void halve(struct count_timeline *timeline)
{
    struct counts *points = timeline->points.items;
    for (size_t i = 0; i < TIMELINE_MOST_POINTS / 2; i++) {
        add_later(&points[2 * i], &points[2 * i + 1]);
        counts_free(&points[2 * i + 1]);
        points[i] = points[2 * i];
    }
    timeline->points.count = TIMELINE_MOST_POINTS / 2;
    timeline->halvings++;
}

void count_timeline_add(struct count_timeline *timeline, const struct counts *counts)
{
    if (timeline->points.count)
        add_later(&timeline->sum, counts);
    else
        timeline->sum = copy_of(counts);
    timeline->sum.time_s = NAN;
    if (isnan(counts->time_s))
        return;
    if (timeline->points.count && timeline->in_last_point < (size_t)1 << timeline->halvings) {
        add_later(&ARRAY_LAST(timeline->points), counts);
        timeline->in_last_point++;
        return;
    }
    if (timeline->points.count == TIMELINE_MOST_POINTS)
        halve(timeline);
    ARRAY_PUSH(timeline->points, copy_of(counts));
    timeline->in_last_point = 1;
}

const struct count *count_timeline_row(const struct counts *point, const struct counts_part *part)
{
    const struct counts_part *found = find_part(point, part, 0);
    return found ? found->own : NULL;
}

void count_timeline_free(struct count_timeline *timeline)
{
    counts_free(&timeline->sum);
    ARRAY_EACH(point, timeline->points)
        counts_free(point);
    ARRAY_FREE(timeline->points);
}
