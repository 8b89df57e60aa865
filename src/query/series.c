#include "query/series.h"

#include "profile/inlining.h"
#include "query/waits/reasons.h"

enum { KNOWN = 1, IN_WHOLE = 2, IN_PART = 4 };

struct step_reader {
    struct profile *profile;
    const struct series_request *request;
    uint8_t *sites, *cells, *locations; /* what is known of each, in bits */
};

static void step_reader_close(struct step_reader *reader)
{
    free(reader->sites);
    free(reader->cells);
    free(reader->locations);
}

static bool is_in_function(const struct step_reader *reader, uint32_t id)
{
    uint8_t *known = &reader->locations[id];
    struct names *names = reader->profile->names;
    struct location *location = &reader->profile->store.locations.items[id];
    uint32_t function = reader->request->part_function - 1;
    if (*known)
        return *known & IN_PART;
    *known = names_resolve(names, location) == function ? IN_PART : KNOWN;
    struct inline_chain chain = names->functions.items[function].inlined
                                    ? inline_chain_at(names, location)
                                    : (struct inline_chain){0};
    for (size_t i = 0; i < chain.count; i++)
        *known |= chain.items[i].function == function ? IN_PART : 0;
    return *known & IN_PART;
}

static uint8_t judge_site(const struct step_reader *reader, uint32_t id)
{
    const struct series_request *request = reader->request;
    const struct site *site = &reader->profile->store.sites.items[id];
    if (site->key.event != request->event ||
        selection_judge(&request->selection, reader->profile, site) >= SITE_HIDDEN)
        return KNOWN;
    bool in_part = request->part.key_count
                       ? selection_judge(&(struct selection){.zoom = request->part},
                                         reader->profile, site) == SITE_SHOWN
                       : request->part_function && is_in_function(reader, site->key.location);
    return IN_WHOLE | (in_part ? IN_PART : 0);
}

/* It is in the part if a caller is the function, and its site has not been counted already. */
static uint8_t study_cell(const struct step_reader *reader, uint32_t id)
{
    struct cell_key key = reader->profile->store.cells.items[id].key;
    struct stack stack = store_stack(&reader->profile->store, key.stack);
    for (size_t i = 0; reader->sites[key.site] == IN_WHOLE && i < stack.count; i++)
        if (is_in_function(reader, stack.locations[i]))
            return IN_PART;
    return KNOWN;
}

/* A size is told now and then, so most steps have none. */
static struct series_value read_sizes(const struct step_reader *reader,
                                      const struct time_step *step)
{
    CLEANUP(id_sums_free) struct id_sums sizes = {0};
    struct series_value sum = {0};
    DELTAS_EACH(delta, step->layers[LAYER_VALUES]) {
        uint32_t id = delta.id / VALUE_KIND_COUNT;
        struct selection tasks = {.zoom = zoom_of_tasks(&reader->request->selection.zoom)};
        const struct site *site = &reader->profile->store.sites.items[id];
        if (delta.id % VALUE_KIND_COUNT == VALUE_RESIDENT_BYTES &&
            site->key.event == reader->request->event &&
            selection_judge(&tasks, reader->profile, site) == SITE_SHOWN)
            value_merge(&id_sums_at(&sizes, id)->period, VALUE_RESIDENT_BYTES, delta.amount.period);
    }
    ARRAY_EACH(size, sizes.list)
        sum.whole += (double)size->amount.period;
    return sum;
}

static struct series_value read_step(const struct step_reader *reader, const struct time_step *step)
{
    const struct site *sites = reader->profile->store.sites.items;
    struct series_value period = {0};
    if (reader->request->of_sizes)
        return read_sizes(reader, step);
    DELTAS_EACH(delta, step->layers[LAYER_SITES]) {
        uint8_t *known = &reader->sites[delta.id];
        *known = *known ? *known : judge_site(reader, delta.id);
        if (!(*known & IN_WHOLE))
            continue;
        period.whole += (double)delta.amount.period;
        period.samples += (double)delta.amount.samples;
        period.kernel += sites[delta.id].key.kernel ? (double)delta.amount.period : 0;
        period.part += *known & IN_PART ? (double)delta.amount.period : 0;
    }
    struct deltas cells = reader->cells ? step->layers[LAYER_CELLS] : (struct deltas){0};
    DELTAS_EACH(delta, cells) {
        uint8_t *known = &reader->cells[delta.id];
        *known = *known ? *known : study_cell(reader, delta.id);
        period.part += *known & IN_PART ? (double)delta.amount.period : 0;
    }
    return period;
}

static bool asks_the_same(const struct series_request *one, const struct series_request *other)
{
    return one->event == other->event && one->of_sizes == other->of_sizes &&
           one->part_function == other->part_function &&
           zoom_equal(&one->selection.zoom, &other->selection.zoom) &&
           zoom_equal(&one->part, &other->part);
}

void series_update(struct series *series, struct profile *profile,
                   const struct series_request *request)
{
    const struct store *store = &profile->store;
    CLEANUP(series_free) struct series old = *series;
    CLEANUP(step_reader_close)
    struct step_reader reader = {profile, request, memory_zeroed(store->sites.count, 1), NULL,
                                 NULL};
    if (request->part_function && !request->part.key_count) {
        reader.cells = memory_zeroed(store->cells.count, 1);
        reader.locations = memory_zeroed(store->locations.count, 1);
    }
    struct step_span span = timeline_steps_in(
        &profile->timeline, timeline_snap(&profile->timeline, request->selection.range));
    bool has_waits = profile->events.items[request->event].role == ROLE_WAITING;
    *series = (struct series){*request, has_waits ? wait_reasons_edition(profile) : 0,
                              .has_waits = has_waits};
    size_t at = asks_the_same(&old.request, request) && old.idle_edition == series->idle_edition
                    ? 0
                    : old.points.count;
    ARRAY_RESERVE(series->points, span.count);
    if (span.count)
        series->missing_ns = profile_missing_ns(
            profile,
            (struct time_range){span.first->time.begin_ns, span.first[span.count - 1].time.end_ns});
    STEPS_EACH(step, span) {
        struct time_range time = profile_clip(profile, step->time);
        while (at < old.points.count && old.points.items[at].time.begin_ns < time.begin_ns)
            at++;
        bool is_known = at < old.points.count && old.points.items[at].serial == step->serial;
        ARRAY_PUSH(series->points, (struct series_point){time, step->serial, step->lost,
                                                         is_known ? old.points.items[at].period
                                                                  : read_step(&reader, step)});
    }
}

void series_free(struct series *series)
{
    ARRAY_FREE(series->points);
}

struct column_span axis_columns(struct time_axis axis, struct time_range range)
{
    struct time_range seen = time_range_overlap(range, axis_range(axis, 0, axis.count));
    if (!time_range_length_ns(seen))
        return (struct column_span){0, 0};
    return (struct column_span){(seen.begin_ns - axis.begin_ns) / axis.column_ns,
                                (seen.end_ns - 1 - axis.begin_ns) / axis.column_ns + 1};
}

double axis_rate(const struct profile *profile, struct time_axis axis, size_t column,
                 struct time_range time)
{
    struct time_range sampled = profile_clip(profile, axis_range(axis, column, column + 1));
    uint64_t shared_ns = time_range_length_ns(time_range_overlap(sampled, time));
    /* A moment has too few samples to give a rate. */
    uint64_t length_ns = MAX(time_range_length_ns(sampled) - profile_missing_ns(profile, sampled),
                             timeline_step_ns(&profile->timeline) / 4);
    return shared_ns
               ? (double)shared_ns / (double)time_range_length_ns(time) / seconds_from_ns(length_ns)
               : 0;
}

/* Each holds until the next. */
static void plot_sizes(const struct series *series, const struct profile *profile,
                       struct time_axis axis, struct series_column *columns)
{
    size_t next = 0;
    double size = 0;
    for (size_t i = 0; i < axis.count; i++) {
        struct time_range time = profile_clip(profile, axis_range(axis, i, i + 1));
        for (;
             next < series->points.count && series->points.items[next].time.begin_ns < time.end_ns;
             next++)
            if (series->points.items[next].period.whole > 0)
                size = series->points.items[next].period.whole;
        columns[i].rate.whole = time_range_length_ns(time) ? size : 0;
    }
}

void series_plot(const struct series *series, const struct profile *profile, struct time_axis axis,
                 struct series_column *columns)
{
    for (size_t i = 0; i < axis.count; i++) {
        struct time_range time = profile_clip(profile, axis_range(axis, i, i + 1));
        uint64_t missing_ns = profile_missing_ns(profile, time);
        columns[i] = (struct series_column){.has_gap = missing_ns > 0,
                                            .is_gap = missing_ns &&
                                                      missing_ns == time_range_length_ns(time)};
    }
    if (series->request.of_sizes) {
        plot_sizes(series, profile, axis, columns);
        return;
    }
    ARRAY_EACH(point, series->points) {
        struct column_span span = axis_columns(axis, point->time);
        for (size_t i = span.first; i < span.end; i++) {
            double rate = axis_rate(profile, axis, i, point->time);
            columns[i].rate.whole += point->period.whole * rate;
            columns[i].rate.kernel += point->period.kernel * rate;
            columns[i].rate.part += point->period.part * rate;
            columns[i].has_losses |= point->lost > 0;
        }
    }
}

static const uint32_t round_ms[] = {10,      20,      50,       100,      200,      500,
                                    1000,    2000,    5000,     10000,    15000,    30000,
                                    60000,   120000,  300000,   600000,   900000,   1800000,
                                    3600000, 7200000, 10800000, 21600000, 43200000, 86400000};

uint64_t round_length_above(uint64_t length_ns)
{
    uint64_t round_ns = 0;
    for (size_t i = 0; i < COUNT_OF(round_ms) && (!i || round_ns < length_ns); i++)
        round_ns = round_ms[i] * NS_PER_MS;
    while (round_ns < length_ns && round_ns < UINT64_MAX / 2)
        round_ns *= 2;
    return round_ns;
}

uint64_t round_length_below(uint64_t length_ns)
{
    uint64_t round_ns = round_length_above(0);
    while (round_length_above(round_ns + 1) < length_ns && round_ns < UINT64_MAX / 2)
        round_ns = round_length_above(round_ns + 1);
    return round_ns;
}
