#include "chunk/sum.h"

#include "base/text.h"
#include "sample/batch.h"

/* The samples of a thread that has less of its step's weight keep only its program's name. A figure
 * of a process takes only one row, and so needs less. */
#define LEAST_TASK_SHARE 0.05
#define LEAST_FIGURE_SHARE 0.0005

/* Each of the last three is by the chunk's fields, and may be NULL. */
struct adding {
    struct chunk_sum *sum;
    struct chunk_copier copier;
    const uint32_t *steps;
    uint32_t *sites;
    const bool *anonymous_sites, *lost_sites, *lost_cells;
};

uint32_t chunk_sum_add_step(struct chunk_sum *sum, struct time_range time)
{
    return (uint32_t)chunk_append(
        &sum->chunk, CHUNK_STEPS,
        &(struct chunk_step){time.begin_ns, time_range_length_ns(time), 0});
}

static uint64_t add_anonymous_task(struct adding *adding, uint64_t field)
{
    const struct chunk_task *own = chunk_row(adding->copier.from, CHUNK_TASKS, field);
    uint64_t name =
        chunk_add_text(&adding->sum->chunk, chunk_text(adding->copier.from, own->process_comm));
    struct chunk_task task = {UINT32_MAX, UINT32_MAX, .comm = name, .process_comm = name,
                              .label = chunk_copy_row(&adding->copier, CHUNK_LABELS, own->label)};
    return chunk_intern(&adding->sum->chunk, CHUNK_TASKS, &task);
}

static uint32_t add_site(struct adding *adding, uint64_t field)
{
    if (adding->sites[field])
        return adding->sites[field];
    struct chunk_copier *copier = &adding->copier;
    struct chunk_site site =
        *(const struct chunk_site *)chunk_row(copier->from, CHUNK_SITES, field);
    const struct chunk_location *place = chunk_row(copier->from, CHUNK_LOCATIONS, site.location);
    bool is_lost = adding->lost_sites && adding->lost_sites[field] && place->module;
    site.task = adding->anonymous_sites && adding->anonymous_sites[field]
                    ? add_anonymous_task(adding, site.task)
                    : chunk_copy_row(copier, CHUNK_TASKS, site.task);
    site.location = is_lost ? chunk_add_mark(copier->to, MARK_OVERFLOW, "[overflow]")
                            : chunk_copy_row(copier, CHUNK_LOCATIONS, site.location);
    site.label = is_lost ? 0 : chunk_copy_row(copier, CHUNK_LABELS, site.label);
    return adding->sites[field] = (uint32_t)chunk_intern(copier->to, CHUNK_SITES, &site);
}

static struct summed_row *row_at(struct chunk_sum *sum, struct summed_key key)
{
    uint32_t id = TABLE_INTERN(sum->rows, &key);
    return &sum->rows.items[id];
}

static void add_amount(struct chunk_sum *sum, struct summed_key key, struct amount amount)
{
    struct summed_row *row = row_at(sum, key);
    row->first += amount.samples;
    row->second += amount.period;
}

static void add_value(struct adding *adding, const struct chunk_value *value)
{
    const char *name = chunk_text(adding->copier.from, value->name);
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        if (!text_equal(value_types[kind].name, name))
            continue;
        struct summed_key key = {CHUNK_VALUES, adding->steps[value->step],
                                 add_site(adding, value->site),
                                 (uint32_t)chunk_add_text(&adding->sum->chunk, name)};
        value_merge(&row_at(adding->sum, key)->first, kind, value->value);
    }
}

static void add_cells(struct adding *adding)
{
    size_t field = 0;
    CHUNK_EACH(chunk_cell, cell, adding->copier.from, CHUNK_CELLS) {
        field++;
        if (!adding->steps[cell->step] || (adding->lost_cells && adding->lost_cells[field]))
            continue;
        struct summed_key key = {CHUNK_CELLS, adding->steps[cell->step],
                                 add_site(adding, cell->site), 0};
        key.detail = (uint32_t)chunk_copy_row(&adding->copier, CHUNK_STACKS, cell->stack);
        add_amount(adding->sum, key, (struct amount){cell->samples, cell->period});
    }
}

static void add_all(struct adding *adding, const struct chunk *chunk)
{
    struct chunk_sum *sum = adding->sum;
    const uint32_t *steps = adding->steps;
    AUTO_FREE uint32_t *sites = memory_zeroed(chunk->tables[CHUNK_SITES].count + 1, sizeof *sites);
    adding->sites = sites;
    adding->copier = (struct chunk_copier){.to = &sum->chunk, .from = chunk};
    for (uint64_t field = 1; field <= chunk->tables[CHUNK_STEPS].count; field++)
        if (steps[field])
            ((struct chunk_step *)chunk_row(&sum->chunk, CHUNK_STEPS, steps[field]))->lost +=
                ((const struct chunk_step *)chunk_row(chunk, CHUNK_STEPS, field))->lost;
    CHUNK_EACH(chunk_count, count, chunk, CHUNK_COUNTS) {
        if (steps[count->step])
            add_amount(sum,
                       (struct summed_key){CHUNK_COUNTS, steps[count->step],
                                           add_site(adding, count->site), 0},
                       (struct amount){count->samples, count->period});
    }
    add_cells(adding);
    CHUNK_EACH(chunk_value, value, chunk, CHUNK_VALUES) {
        if (steps[value->step])
            add_value(adding, value);
    }
    CHUNK_EACH(chunk_hit, hit, chunk, CHUNK_HITS) {
        if (sum->keeps_hits && steps[hit->step])
            chunk_append(&sum->chunk, CHUNK_HITS,
                         &(struct chunk_hit){steps[hit->step], add_site(adding, hit->site),
                                             hit->distance, hit->samples});
    }
    CHUNK_EACH(chunk_cpu, cpu, chunk, CHUNK_CPUS) {
        if (steps[cpu->step])
            add_amount(sum,
                       (struct summed_key){CHUNK_CPUS, steps[cpu->step], (uint32_t)cpu->event,
                                           (uint32_t)cpu->cpu},
                       (struct amount){cpu->samples, cpu->period});
    }
    chunk_copier_free(&adding->copier);
    adding->sites = NULL;
}

void chunk_sum_add(struct chunk_sum *sum, const struct chunk *chunk, const uint32_t *steps)
{
    add_all(&(struct adding){sum, .steps = steps}, chunk);
}

/* What a period of each event weighs: the first event has as much as four of the others. */
struct weights {
    ARRAY(double) by_event;
    double whole;
};

static void weights_free(struct weights *weights)
{
    ARRAY_FREE(weights->by_event);
}

static const struct chunk_site *site_of(const struct chunk *chunk, uint64_t field)
{
    return chunk_row(chunk, CHUNK_SITES, field);
}

static struct weights weights_of(const struct chunk *chunk)
{
    struct weights weights = {0};
    ARRAY_EXTEND(weights.by_event, 1);
    CHUNK_EACH(chunk_site, site, chunk, CHUNK_SITES)
        ARRAY_EXTEND(weights.by_event, site->event + 1);
    CHUNK_EACH(chunk_count, count, chunk, CHUNK_COUNTS)
        weights.by_event.items[site_of(chunk, count->site)->event] += (double)count->period;
    ARRAY_EACH(weight, weights.by_event) {
        double share = weight == weights.by_event.items ? 4 : 1;
        weights.whole += *weight > 0 ? share : 0;
        *weight = share / MAX(*weight, 1);
    }
    return weights;
}

static double weigh(const struct weights *weights, const struct chunk *chunk, uint64_t site,
                    uint64_t period)
{
    return (double)period * weights->by_event.items[site_of(chunk, site)->event];
}

struct ranked_row {
    double weight;
    uint32_t field;
};

static int heaviest_first(const void *left, const void *right)
{
    const struct ranked_row *one = left;
    const struct ranked_row *other = right;
    int order = COMPARE(other->weight, one->weight);
    return order ? order : COMPARE(one->field, other->field);
}

static void lose_all_but(struct ranked_row *rows, size_t count, size_t kept, bool *lost)
{
    array_sort(rows, count, sizeof *rows, heaviest_first);
    for (size_t i = kept; i < count; i++)
        lost[rows[i].field] = true;
}

static void add_heaviest(struct adding adding, const struct chunk *chunk, size_t most_rows)
{
    size_t counts = chunk->tables[CHUNK_COUNTS].count;
    size_t cells = chunk->tables[CHUNK_CELLS].count;
    CLEANUP(weights_free) struct weights weights = weights_of(chunk);
    AUTO_FREE struct ranked_row *rows = memory_zeroed(MAX(counts, cells), sizeof *rows);
    AUTO_FREE bool *lost_sites = memory_zeroed(chunk->tables[CHUNK_SITES].count + 1, sizeof(bool));
    AUTO_FREE bool *lost_cells = memory_zeroed(cells + 1, sizeof(bool));
    /* A function stays or goes for all who ran it, so that its own total is exact. */
    AUTO_FREE double *places =
        memory_zeroed(chunk->tables[CHUNK_LOCATIONS].count + 1, sizeof *places);
    size_t used = 0;
    CHUNK_EACH(chunk_count, count, chunk, CHUNK_COUNTS)
        places[site_of(chunk, count->site)->location] +=
            weigh(&weights, chunk, count->site, count->period);
    CHUNK_EACH(chunk_count, count, chunk, CHUNK_COUNTS)
        rows[used++] = (struct ranked_row){places[site_of(chunk, count->site)->location],
                                           (uint32_t)count->site};
    size_t kept = MIN(counts, MAX(most_rows / 3 * 2, most_rows - MIN(most_rows, cells)));
    lose_all_but(rows, used, kept, lost_sites);
    used = 0;
    for (uint32_t field = 1; field <= cells; field++) {
        const struct chunk_cell *cell = chunk_row(chunk, CHUNK_CELLS, field);
        lost_cells[field] = lost_sites[cell->site];
        if (!lost_cells[field])
            rows[used++] =
                (struct ranked_row){weigh(&weights, chunk, cell->site, cell->period), field};
    }
    lose_all_but(rows, used, most_rows - kept, lost_cells);
    adding.lost_sites = lost_sites;
    adding.lost_cells = lost_cells;
    add_all(&adding, chunk);
}

static uint32_t *into_one_step(struct chunk_sum *sum, const struct chunk *chunk,
                               struct time_range time)
{
    uint32_t *steps = memory_zeroed(chunk->tables[CHUNK_STEPS].count + 1, sizeof *steps);
    steps[1] = chunk_sum_add_step(sum, time);
    return steps;
}

static void add_without_light_tasks(struct chunk_sum *sum, const struct chunk *chunk)
{
    size_t tasks = chunk->tables[CHUNK_TASKS].count + 1;
    CLEANUP(weights_free) struct weights weights = weights_of(chunk);
    AUTO_FREE double *task_weights = memory_zeroed(tasks, sizeof *task_weights);
    AUTO_FREE bool *anonymous =
        memory_zeroed(chunk->tables[CHUNK_SITES].count + 1, sizeof *anonymous);
    size_t field = 0;
    CHUNK_EACH(chunk_count, count, chunk, CHUNK_COUNTS)
        task_weights[site_of(chunk, count->site)->task] +=
            weigh(&weights, chunk, count->site, count->period);
    CHUNK_EACH(chunk_site, site, chunk, CHUNK_SITES) {
        const struct chunk_location *place = chunk_row(chunk, CHUNK_LOCATIONS, site->location);
        bool is_figure = !place->module && place->offset == MARK_PROCESS;
        anonymous[++field] = task_weights[site->task] <
                             (is_figure ? LEAST_FIGURE_SHARE : LEAST_TASK_SHARE) * weights.whole;
    }
    AUTO_FREE uint32_t *steps = into_one_step(sum, chunk, (struct time_range){0});
    add_all(&(struct adding){sum, .steps = steps, .anonymous_sites = anonymous}, chunk);
}

void chunk_sum_add_folded(struct chunk_sum *sum, const struct chunk *chunk, size_t most_rows)
{
    const struct chunk_step *step = chunk_row(chunk, CHUNK_STEPS, 1);
    struct time_range time = {step->begin_ns, step->begin_ns + step->length_ns};
    AUTO_FREE uint32_t *steps = into_one_step(sum, chunk, time);
    if (chunk->tables[CHUNK_COUNTS].count + chunk->tables[CHUNK_CELLS].count <= most_rows) {
        chunk_sum_add(sum, chunk, steps);
        return;
    }
    CLEANUP(chunk_sum_free) struct chunk_sum by_program = {0};
    add_without_light_tasks(&by_program, chunk);
    add_heaviest((struct adding){sum, .steps = steps}, chunk_sum_finish(&by_program), most_rows);
}

static int by_key(const void *left, const void *right)
{
    const struct summed_key *one = left;
    const struct summed_key *other = right;
    return one->step != other->step         ? COMPARE(one->step, other->step)
           : one->subject != other->subject ? COMPARE(one->subject, other->subject)
                                            : COMPARE(one->detail, other->detail);
}

const struct chunk *chunk_sum_finish(struct chunk_sum *sum)
{
    index_free(&sum->rows.index);
    ARRAY_SORT(sum->rows, by_key);
    ARRAY_EACH(row, sum->rows) {
        uint64_t fields[] = {row->key.step, row->key.subject, row->key.detail, row->first,
                             row->second};
        if (row->key.table == CHUNK_COUNTS) {
            fields[2] = row->first;
            fields[3] = row->second;
        }
        chunk_append(&sum->chunk, (enum chunk_table)row->key.table, fields);
    }
    TABLE_FREE(sum->rows);
    return &sum->chunk;
}

void chunk_sum_free(struct chunk_sum *sum)
{
    chunk_free(&sum->chunk);
    TABLE_FREE(sum->rows);
    *sum = (struct chunk_sum){0};
}
