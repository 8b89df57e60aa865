#include "report/comparison/comparison.h"

#include "base/text.h"
#include "report/json_values.h"
#include "sample/heap/known_by.h"

double change_difference(const double sides[2])
{
    return (isnan(sides[AFTER]) ? 0 : sides[AFTER]) - (isnan(sides[BEFORE]) ? 0 : sides[BEFORE]);
}

static int largest_change_first(const void *left, const void *right)
{
    return COMPARE(fabs(change_difference(((const struct change *)right)->values)),
                   fabs(change_difference(((const struct change *)left)->values)));
}

/* The total of an event, which is added if it is new. */
static struct change *total_of(struct comparison *comparison, const char *event)
{
    ARRAY_EACH(change, comparison->changes) {
        if (change->is_total && text_equal(change->event, event))
            return change;
    }
    ARRAY_PUSH(comparison->changes, (struct change){arena_copy_string(&comparison->strings, event),
                                                    {0},
                                                    {NAN, NAN},
                                                    {NAN, NAN},
                                                    .is_total = true});
    return &ARRAY_LAST(comparison->changes);
}

static bool has_common_event(const struct comparison *comparison)
{
    ARRAY_EACH(change, comparison->changes) {
        if (!isnan(change->values[BEFORE]) && !isnan(change->values[AFTER]))
            return true;
    }
    return false;
}

static double scaled(const struct comparison *comparison, int side, double period)
{
    return side == BEFORE && comparison->earlier_scale > 0
               ? round(period * comparison->earlier_scale)
               : period;
}

static void add_rows(struct comparison *comparison, size_t total, const struct baseline sides[2],
                     int side, const struct query *query)
{
    ARRAY_EACH(row, sides[side].rows) {
        const struct baseline_row *pair[2] = {row, row};
        struct change change = {comparison->changes.items[total].event,
                                .is_time = comparison->changes.items[total].is_time,
                                .is_bytes = comparison->changes.items[total].is_bytes};
        pair[!side] = baseline_counterpart(&sides[!side], &sides[side], row);
        for (int i = BEFORE; i <= AFTER; i++) {
            change.values[i] =
                pair[i] ? scaled(comparison, i, (double)pair[i]->self[0].period) : NAN;
            change.shares[i] = pair[i] ? baseline_share(&sides[i], pair[i], 0) : NAN;
        }
        if ((side == AFTER && (pair[BEFORE] || comparison->lacks_new_rows)) ||
            fmax(change.shares[BEFORE], change.shares[AFTER]) < query->percent_limit)
            continue;
        if (change.is_bytes && !(fmax(change.values[BEFORE], change.values[AFTER]) > 0))
            continue;
        for (int i = BEFORE; i <= AFTER; i++)
            change.known_ways |= pair[i] ? pair[i]->known_ways : 0;
        for (size_t i = 0; i < query->grouping.count; i++)
            change.labels[i] = arena_copy_string(&comparison->strings, row->labels[i]);
        ARRAY_PUSH(comparison->changes, change);
    }
}

/* -1 if the profile lacks it. */
static int id_of_event(const struct profile *profile, const char *event)
{
    for (size_t id = 0; id < profile->events.count; id++)
        if (text_equal(profile->events.items[id].name, event))
            return (int)id;
    return -1;
}

/* Leaves the baseline empty, and gives NAN, if the profile lacks the event. */
static double take_side(struct profile *profile, const char *event, struct query query,
                        const struct namesakes *namesakes, struct baseline *baseline)
{
    int id = id_of_event(profile, event);
    if (id < 0)
        return NAN;
    CLEANUP(result_free) struct result result;
    query.events[0] = (uint16_t)id;
    query.event_count = 1;
    query_run(profile, &query, &result);
    baseline_take(baseline, profile, &query, &result, namesakes);
    return (double)baseline->whole[0].period;
}

/* Two builds often have two names, so commands are left out unless they are asked for. */
static void grow_tree(const struct comparison *comparison, struct change *total,
                      struct profile *profile, const struct query *query,
                      const struct namesakes *namesakes, int side)
{
    int id = id_of_event(profile, total->event);
    if (id < 0)
        return;
    bool is_scaled = side == BEFORE && comparison->earlier_scale > 0;
    CLEANUP(paths_free) struct paths paths;
    paths_collect(profile, &query->selection, (uint16_t)id, &paths);
    change_tree_add(&total->tree, profile->names, namesakes, &paths,
                    (struct change_side){side, is_scaled ? comparison->earlier_scale : 1,
                                         grouping_has(&query->grouping, SORT_COMM)});
}

static void compare_event(struct comparison *comparison, struct session *const sessions[2],
                          const char *event, const struct query *query)
{
    struct baseline sides[2] = {{0}, {0}};
    size_t first = comparison->changes.count + 1;
    struct change *total = total_of(comparison, event);
    if (comparison->changes.count < first)
        return;
    event = total->event;
    CLEANUP(namesakes_free) struct namesakes namesakes = {0};
    for (int side = BEFORE; side <= AFTER; side++) {
        struct profile *profile = &sessions[side]->profile;
        int id = id_of_event(profile, event);
        if (id < 0)
            continue;
        total->is_time = profile->events.items[id].unit == UNIT_NANOSECONDS;
        total->is_bytes = profile->events.items[id].unit == UNIT_BYTES;
        namesakes_add_event(&namesakes, profile, &query->selection, (uint16_t)id, side);
    }
    namesakes_settle(&namesakes);
    for (int side = BEFORE; comparison->has_trees && side <= AFTER; side++)
        grow_tree(comparison, total, &sessions[side]->profile, query, &namesakes, side);
    for (int side = BEFORE; side <= AFTER; side++)
        total->values[side] =
            scaled(comparison, side,
                   take_side(&sessions[side]->profile, event, *query, &namesakes, &sides[side]));
    add_rows(comparison, first - 1, sides, BEFORE, query);
    add_rows(comparison, first - 1, sides, AFTER, query);
    array_sort(comparison->changes.items + first, comparison->changes.count - first,
               sizeof(struct change), largest_change_first);
    if (query->row_limit && query->row_limit < comparison->changes.count - first)
        comparison->changes.count = first + query->row_limit;
    baseline_free(&sides[BEFORE]);
    baseline_free(&sides[AFTER]);
}

bool compare_recordings(struct comparison *comparison, struct session *const sessions[2],
                        const struct query *query)
{
    comparison->grouping = query->grouping;
    comparison->has_row_limit = query->row_limit > 0;
    for (int side = BEFORE; side <= AFTER; side++) {
        ARRAY_EACH(event, sessions[side]->profile.events) {
            if (event->total.samples)
                compare_event(comparison, sessions, event->name, query);
        }
    }
    return has_common_event(comparison);
}

bool compare_counts(struct comparison *comparison, const struct counts *const counts[2])
{
    for (int side = BEFORE; side <= AFTER; side++) {
        for (size_t i = 0; i < counts[side]->events.count; i++) {
            const struct counts_event *event = &counts[side]->events.items[i];
            if (isnan(counts[side]->totals[i].value))
                continue;
            struct change *total = total_of(comparison, event->name);
            total->values[side] = counts[side]->totals[i].value;
            total->is_time = text_equal(event->unit, "ns");
        }
    }
    return has_common_event(comparison);
}

void comparison_free(struct comparison *comparison)
{
    ARRAY_EACH(change, comparison->changes)
        change_tree_free(&change->tree);
    notes_free(&comparison->notes);
    ARRAY_FREE(comparison->changes);
    arena_free(&comparison->strings);
}

const char *change_status(const struct change *change)
{
    return isnan(change->values[BEFORE]) ? "new" : isnan(change->values[AFTER]) ? "gone" : "both";
}

/* add_change() has its cells in this order. */
static void add_columns(const struct comparison *comparison, struct plain_table *table)
{
    unsigned of_shares = table->has_details ? IN_ALL : IN_DATA;
    const struct plain_column events[] = {{"name", .formats = IN_JSON},
                                          {"event", .formats = IN_CSV}};
    const struct plain_column figures[] = {
        {"before", IN_ALL, NULL, 15, true},
        {"after", IN_ALL, NULL, 15, true},
        {"change", IN_ALL, NULL, 16, true},
        {"change_pct", IN_ALL, "change %", 9, true},
        {"before_pct", of_shares, "% before", 9, true},
        {"after_pct", of_shares, "% after", 8, true},
        {"share_change", of_shares, "points", 8, true},
        {"ratio", comparison->shows_ratio ? IN_TEXT : 0, NULL, .width = 10},
        {"status", .formats = IN_DATA},
        {"name", .formats = IN_TEXT}};
    plain_table_add_columns(table, events, COUNT_OF(events));
    for (size_t i = 0; i < comparison->grouping.count; i++)
        plain_table_add_columns(table,
                                &(struct plain_column){sort_keys[comparison->grouping.keys[i]].name,
                                                       .formats = IN_DATA},
                                1);
    plain_table_add_columns(table, figures, COUNT_OF(figures));
}

struct number_text change_text(const struct change *change, double value, const char *plus)
{
    struct number_text shown;
    uint64_t size = (uint64_t)fmin(round(fabs(value)), 1e19);
    struct number_text figure = change->is_time    ? text_duration(size)
                                : change->is_bytes ? text_compact((double)size)
                                                   : text_grouped(size);
    text_format(shown.text, sizeof shown.text, "%s%s%s", value < 0 ? "-" : plus, figure.text,
                change->is_bytes ? "B" : "");
    return shown;
}

const char *change_remark(const struct change *change)
{
    return change->known_ways & 1U << KNOWN_BY_TOUCH ? " (first touched)" : "";
}

static void add_count(struct plain_table *table, const struct change *change, double count,
                      const char *plus)
{
    struct number_text shown = change_text(change, count, plus);
    struct plain_cell cell = plain_number(count, shown.text);
    plain_table_add_cells(table, &cell, 1);
}

static void add_figure(struct plain_table *table, double figure, int decimals, bool has_sign)
{
    char shown[48];
    text_format(shown, sizeof shown, has_sign ? "%+.*f" : "%.*f", decimals, figure);
    struct plain_cell cell = plain_number(figure, shown);
    plain_table_add_cells(table, &cell, 1);
}

static void add_whole_name(const struct comparison *comparison, const struct change *change,
                           struct plain_table *table)
{
    CLEANUP(memory_stream_free) struct memory_stream text;
    FILE *out = memory_stream_open(&text);
    fputs(change->is_total ? change->event : "", out);
    for (size_t i = 0; !change->is_total && i < comparison->grouping.count; i++)
        fprintf(out, "%s%s", i ? "   " : "  ", change->labels[i]);
    fputs(change_remark(change), out);
    if (!text_equal(change_status(change), "both"))
        fprintf(out, " (%s)", change_status(change));
    plain_table_add_text(table, memory_stream_text(&text));
}

static void add_change(const struct comparison *comparison, const struct change *change,
                       struct plain_table *table)
{
    const struct plain_cell absent = {.kind = CELL_ABSENT};
    const struct plain_cell event = plain_text(change->event);
    const double *values = change->values;
    const double shares[] = {change->shares[BEFORE], change->shares[AFTER],
                             change_difference(change->shares)};
    if (change->is_total)
        plain_table_begin_total(table);
    plain_table_add_cells(table, (struct plain_cell[]){change->is_total ? event : absent, event},
                          2);
    for (size_t i = 0; i < comparison->grouping.count; i++) {
        struct plain_cell label = change->is_total ? absent : plain_text(change->labels[i]);
        plain_table_add_cells(table, &label, 1);
    }
    add_count(table, change, values[BEFORE], "");
    add_count(table, change, values[AFTER], "");
    add_count(table, change, change_difference(values), "+");
    add_figure(table, values[BEFORE] > 0 ? 100 * change_difference(values) / values[BEFORE] : NAN,
               1, true);
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        if (change->is_total)
            plain_table_add_cells(table, &absent, 1);
        else
            add_figure(table, shares[i], 2, i > AFTER);
    add_figure(table, values[AFTER] / values[BEFORE], 6, false);
    plain_table_add_text(table, change_status(change));
    add_whole_name(comparison, change, table);
}

void comparison_tabulate(const struct comparison *comparison, struct plain_table *table)
{
    table->has_details = comparison->grouping.count > 0;
    table->document = json_pack("{si}", "schema", 1);
    table->rows_name = "events";
    add_columns(comparison, table);
    ARRAY_EACH(change, comparison->changes)
        add_change(comparison, change, table);
}
