#include "history/merging.h"

#include "query/peaks.h"

/* So many of a summary's highest peaks are steps of their own, and as many of the peaks of single
 * services. A burst of two seconds can then be found in a month, and has its functions. */
#define LEAST_STEP_SHARE 0.02 /* of the rows, for such a step */
enum { PEAKS_KEPT = 4, MOST_SERVICES = 64 };

struct service_series {
    ARRAY(struct amount) amounts; /* by point */
};

struct merging {
    struct merged *merged;
    const struct history_level *level;
    struct time_range time;
    bool has_ended;
    /* Of a summary. */
    struct series series; /* of the first event, by the steps that it is made of */
    struct pool service_names;
    struct service_series services[MOST_SERVICES];
    ARRAY(uint64_t) ends_ns;
    size_t step;           /* among those */
    struct chunk_sum open; /* of that step */
};

static void merging_free(struct merging *merging)
{
    series_free(&merging->series);
    pool_free(&merging->service_names);
    for (size_t i = 0; i < MOST_SERVICES; i++)
        ARRAY_FREE(merging->services[i].amounts);
    ARRAY_FREE(merging->ends_ns);
    chunk_sum_free(&merging->open);
}

static bool is_of_same_run(const struct merged *merged, const struct chunk_head *head)
{
    return !merged->file_count ||
           (merged->head.run == head->run && merged->head.events.count == head->events.count);
}

static void take_head(struct merging *merging, const struct chunk_head *head, struct time_range own)
{
    struct chunk_head *sum = &merging->merged->head;
    if (!merging->merged->file_count++) {
        chunk_head_copy(sum, head);
        sum->span = own;
        sum->step_ns = merging->level->step_ns;
    } else {
        for (size_t i = 0; i < head->events.count; i++)
            profile_event_merge(&sum->events.items[i], &head->events.items[i]);
        sum->lost_metadata += head->lost_metadata;
        ARRAY_EACH(note, head->notes.list)
            notes_set(&sum->notes, note->topic, "%s", note->text);
    }
    sum->span.end_ns = own.end_ns;
    sum->time = sum->span;
}

static struct time_range time_of(const struct chunk_step *step)
{
    return (struct time_range){step->begin_ns, step->begin_ns + step->length_ns};
}

static uint32_t *no_steps(const struct chunk *chunk)
{
    return memory_zeroed(chunk->tables[CHUNK_STEPS].count + 1, sizeof(uint32_t));
}

static bool join(void *context, const struct chunk_head *head, const struct chunk *chunk,
                 struct error *error)
{
    (void)error;
    struct merging *merging = context;
    struct chunk_sum *sum = &merging->merged->sum;
    size_t rows = chunk->tables[CHUNK_COUNTS].count + chunk->tables[CHUNK_CELLS].count +
                  chunk->tables[CHUNK_HITS].count + sum->chunk.tables[CHUNK_HITS].count;
    merging->has_ended = !is_of_same_run(merging->merged, head) ||
                         (sum->rows.count && sum->rows.count + rows > merging->level->most_rows);
    if (merging->has_ended)
        return true;
    AUTO_FREE uint32_t *steps = no_steps(chunk);
    size_t field = 0;
    CHUNK_EACH(chunk_step, step, chunk, CHUNK_STEPS)
        steps[++field] = chunk_sum_add_step(sum, time_of(step));
    sum->keeps_hits = true;
    chunk_sum_add(sum, chunk, steps);
    take_head(merging, head, head->span);
    return true;
}

static uint32_t service_of(struct merging *merging, const struct chunk *chunk, uint64_t field)
{
    const struct chunk_task *task = chunk_row(chunk, CHUNK_TASKS, field);
    const char *name = chunk_label_text(chunk, task->label, label_types[LABEL_CONTAINER].name);
    name = *name ? name : chunk_label_text(chunk, task->label, label_types[LABEL_SERVICE].name);
    return pool_intern_string(&merging->service_names, name);
}

static bool survey(void *context, const struct chunk_head *head, const struct chunk *chunk,
                   struct error *error)
{
    (void)error;
    struct merging *merging = context;
    struct series *series = &merging->series;
    merging->has_ended = !is_of_same_run(merging->merged, head);
    if (merging->has_ended)
        return true;
    AUTO_FREE uint32_t *points = no_steps(chunk);
    AUTO_FREE uint32_t *services =
        memory_zeroed(chunk->tables[CHUNK_TASKS].count + 1, sizeof *services);
    size_t field = 0;
    CHUNK_EACH(chunk_step, step, chunk, CHUNK_STEPS) {
        field++;
        if (!time_range_has(merging->time, step->begin_ns))
            continue;
        ARRAY_PUSH(series->points, (struct series_point){.time = time_of(step)});
        points[field] = (uint32_t)series->points.count;
    }
    CHUNK_EACH(chunk_count, count, chunk, CHUNK_COUNTS) {
        const struct chunk_site *site = chunk_row(chunk, CHUNK_SITES, count->site);
        if (site->event || !points[count->step])
            continue;
        series->points.items[points[count->step] - 1].period.whole += (double)count->period;
        series->points.items[points[count->step] - 1].period.samples += (double)count->samples;
        if (!services[site->task])
            services[site->task] = service_of(merging, chunk, site->task) + 1;
        struct service_series *own = &merging->services[(services[site->task] - 1) % MOST_SERVICES];
        ARRAY_EXTEND(own->amounts, series->points.count);
        amount_add(&own->amounts.items[points[count->step] - 1],
                   (struct amount){count->samples, count->period});
    }
    take_head(merging, head, time_range_overlap(head->span, merging->time));
    return true;
}

static int greatest_first(const void *left, const void *right)
{
    return COMPARE(peak_excess(right), peak_excess(left));
}

/* On a busy machine, one service's burst is lost in the total. It leaves the series changed. */
static void add_peaks_of_services(struct merging *merging, struct peak_list *peaks)
{
    struct series *series = &merging->series;
    struct peak found[MOST_SERVICES];
    size_t count = 0;
    for (const struct service_series *own = merging->services;
         own < merging->services + MOST_SERVICES; own++) {
        for (size_t i = 0; own->amounts.count && i < series->points.count; i++) {
            struct amount amount =
                i < own->amounts.count ? own->amounts.items[i] : (struct amount){0};
            series->points.items[i].period =
                (struct series_value){(double)amount.period, .samples = (double)amount.samples};
        }
        count += own->amounts.count && peak_find(series, peaks, &found[count]);
    }
    array_sort(found, count, sizeof *found, greatest_first);
    for (size_t i = 0; i < MIN(count, PEAKS_KEPT); i++)
        ARRAY_PUSH(peaks->times, found[i].time);
}

static void choose_steps(struct merging *merging)
{
    struct peak_list peaks = {0};
    for (struct peak peak;
         peaks.times.count < PEAKS_KEPT && peak_find(&merging->series, &peaks, &peak);)
        ARRAY_PUSH(peaks.times, peak.time);
    add_peaks_of_services(merging, &peaks);
    ARRAY_EACH(point, merging->series.points) {
        uint64_t end_ns = point->time.end_ns;
        bool is_end = end_ns % merging->level->step_ns == 0 || end_ns >= merging->time.end_ns;
        ARRAY_EACH(peak, peaks.times)
            is_end |= peak->begin_ns == end_ns || peak->end_ns == end_ns;
        if (is_end)
            ARRAY_PUSH(merging->ends_ns, end_ns);
    }
    ARRAY_FREE(peaks.times);
}

static struct time_range open_time(const struct merging *merging)
{
    return (struct time_range){merging->step ? merging->ends_ns.items[merging->step - 1]
                                             : merging->time.begin_ns,
                               merging->ends_ns.items[merging->step]};
}

static bool gather(void *context, const struct chunk_head *head, const struct chunk *chunk,
                   struct error *error)
{
    (void)error;
    struct merging *merging = context;
    const struct history_level *level = merging->level;
    AUTO_FREE uint32_t *steps = no_steps(chunk);
    for (; merging->step < merging->ends_ns.count; merging->step++) {
        struct time_range time = open_time(merging);
        size_t field = 0;
        if (!merging->open.chunk.tables[CHUNK_STEPS].count)
            chunk_sum_add_step(&merging->open, time);
        CHUNK_EACH(chunk_step, step, chunk, CHUNK_STEPS)
            steps[++field] = time_range_has(time, step->begin_ns);
        chunk_sum_add(&merging->open, chunk, steps);
        if (time.end_ns > head->span.end_ns)
            break;
        double share = (double)time_range_length_ns(time) / (double)level->window_ns;
        chunk_sum_add_folded(&merging->merged->sum, chunk_sum_finish(&merging->open),
                             (size_t)((double)level->most_rows * MAX(share, LEAST_STEP_SHARE)));
        chunk_sum_free(&merging->open);
    }
    return true;
}

static enum history_reading read_each(struct history *history, int level, struct merging *merging,
                                      chunk_visitor *visit, struct error *error)
{
    merging->has_ended = false;
    HISTORY_EACH(file, history, level, merging->time) {
        enum history_reading reading = history_read(history, *file, visit, merging, error);
        if (reading != HISTORY_READ || merging->has_ended)
            return reading;
    }
    return HISTORY_READ;
}

enum history_reading history_merge(struct history *history, int level, struct time_range time,
                                   struct merged *merged, struct error *error)
{
    CLEANUP(merging_free)
    struct merging merging = {merged, &history_levels[level], .time = time};
    if (!level)
        return read_each(history, 0, &merging, join, error);
    enum history_reading reading = read_each(history, level - 1, &merging, survey, error);
    if (reading != HISTORY_READ)
        return reading;
    merging.time = merged->head.span;
    choose_steps(&merging);
    return read_each(history, level - 1, &merging, gather, error);
}

void merged_free(struct merged *merged)
{
    chunk_head_free(&merged->head);
    chunk_sum_free(&merged->sum);
}
