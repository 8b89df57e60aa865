#include "report/comparison.h"

#include "base/text.h"
#include "report/csv.h"
#include "report/json_values.h"

static double difference(const double sides[2])
{
    return (isnan(sides[AFTER]) ? 0 : sides[AFTER]) - (isnan(sides[BEFORE]) ? 0 : sides[BEFORE]);
}

static int largest_change_first(const void *left, const void *right)
{
    return COMPARE(fabs(difference(((const struct change *)right)->values)),
                   fabs(difference(((const struct change *)left)->values)));
}

/* The total of an event, which is added if it is new. */
static struct change *total_of(struct comparison *comparison, const char *event)
{
    ARRAY_EACH(change, comparison->changes) {
        if (change->is_total && text_equal(change->event, event))
            return change;
    }
    ARRAY_PUSH(
        comparison->changes,
        (struct change){
            arena_copy_string(&comparison->strings, event), {0}, {NAN, NAN}, {NAN, NAN}, true});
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

static void add_rows(struct comparison *comparison, const char *event,
                     const struct baseline sides[2], int side, const struct query *query)
{
    ARRAY_EACH(row, sides[side].rows) {
        const struct baseline_row *pair[2] = {row, row};
        struct change change = {event, {0}, {NAN, NAN}, {NAN, NAN}, false};
        pair[!side] = baseline_counterpart(&sides[!side], &sides[side], row);
        for (int i = BEFORE; i <= AFTER; i++) {
            change.values[i] = pair[i] ? (double)pair[i]->self[0].period : NAN;
            change.shares[i] = pair[i] ? baseline_share(&sides[i], pair[i], 0) : NAN;
        }
        if ((side == AFTER && (pair[BEFORE] || comparison->lacks_new_rows)) ||
            fmax(change.shares[BEFORE], change.shares[AFTER]) < query->percent_limit)
            continue;
        for (size_t i = 0; i < query->grouping.count; i++)
            change.labels[i] = arena_copy_string(&comparison->strings, row->labels[i]);
        ARRAY_PUSH(comparison->changes, change);
    }
}

/* Leaves the baseline empty, and gives NAN, if the profile lacks the event. */
static double take_side(struct profile *profile, const char *event, struct query query,
                        struct baseline *baseline)
{
    for (size_t id = 0; id < profile->events.count; id++) {
        if (!text_equal(profile->events.items[id].name, event))
            continue;
        CLEANUP(result_free) struct result result;
        query.events[0] = (uint16_t)id;
        query.event_count = 1;
        query_run(profile, &query, &result);
        baseline_take(baseline, profile, &query, &result, MATCH_ACROSS_RUNS);
        return (double)baseline->whole[0].period;
    }
    return NAN;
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
    for (int side = BEFORE; side <= AFTER; side++)
        total->values[side] = take_side(&sessions[side]->profile, event, *query, &sides[side]);
    add_rows(comparison, event, sides, BEFORE, query);
    add_rows(comparison, event, sides, AFTER, query);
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
    for (int side = BEFORE; side <= AFTER; side++)
        for (size_t i = 0; i < counts[side]->events.count; i++)
            if (!isnan(counts[side]->totals[i].value))
                total_of(comparison, counts[side]->events.items[i].name)->values[side] =
                    counts[side]->totals[i].value;
    return has_common_event(comparison);
}

void comparison_free(struct comparison *comparison)
{
    ARRAY_FREE(comparison->changes);
    arena_free(&comparison->strings);
}

static const struct column {
    const char *name, *title, *pattern;
} columns[] = {
    {"before", "before", NULL},           {"after", "after", NULL},
    {"change", "change", NULL},           {"change_pct", "change %", "%+*.1f"},
    {"before_pct", "% before", "%*.2f"},  {"after_pct", "% after", "%*.2f"},
    {"share_change", "points", "%+*.2f"},
};

/* NAN where there is none. */
static double figure(const struct change *change, size_t column)
{
    const double *values = change->values;
    double figures[] = {values[BEFORE],
                        values[AFTER],
                        difference(values),
                        values[BEFORE] > 0 ? 100 * difference(values) / values[BEFORE] : NAN,
                        change->shares[BEFORE],
                        change->shares[AFTER],
                        change->is_total ? NAN : difference(change->shares)};
    return figures[column];
}

static const char *status_of(const struct change *change)
{
    return isnan(change->values[BEFORE]) ? "new" : isnan(change->values[AFTER]) ? "gone" : "both";
}

static void write_count(double count, bool with_sign, int width, FILE *out)
{
    char text[48];
    text_format(text, sizeof text, "%s%s",
                count < 0   ? "-"
                : with_sign ? "+"
                            : "",
                text_grouped((uint64_t)fmin(round(fabs(count)), 1e19)).text);
    fprintf(out, "%*s", width, text);
}

void write_comparison_text(const struct comparison *comparison, FILE *out)
{
    enum { COUNT_COLUMNS = 3 };
    static const int widths[COUNT_OF(columns)] = {15, 15, 16, 9, 9, 8, 8};
    size_t count = COUNT_OF(columns) - (comparison->grouping.count ? 0 : 3);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%*s ", widths[i], columns[i].title);
    fputs(comparison->shows_ratio ? "     ratio  name\n" : " name\n", out);
    ARRAY_EACH(change, comparison->changes) {
        fputs(change->is_total && comparison->grouping.count ? "\n" : "", out);
        for (size_t i = 0; i < count; i++) {
            if (isnan(figure(change, i)))
                fprintf(out, "%*s", widths[i], "-");
            else if (i < COUNT_COLUMNS)
                write_count(figure(change, i), i == COUNT_COLUMNS - 1, widths[i], out);
            else
                fprintf(out, columns[i].pattern, widths[i], figure(change, i));
            fputc(' ', out);
        }
        double ratio = change->values[AFTER] / change->values[BEFORE];
        if (comparison->shows_ratio)
            fprintf(out, isfinite(ratio) ? "%10.6f " : "         - ", ratio);
        for (size_t i = 0; i < (change->is_total ? 1 : comparison->grouping.count); i++) {
            AUTO_FREE char *safe =
                text_escape(change->is_total ? change->event : change->labels[i], TEXT_PRINTABLE);
            fprintf(out, change->is_total ? " %s" : "   %s", safe);
        }
        fprintf(out, text_equal(status_of(change), "both") ? "\n" : " (%s)\n", status_of(change));
    }
}

void write_comparison_csv(const struct comparison *comparison, FILE *out)
{
    fputs("event", out);
    for (size_t i = 0; i < comparison->grouping.count; i++)
        fprintf(out, ",%s", sort_keys[comparison->grouping.keys[i]].name);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        fprintf(out, ",%s", columns[i].name);
    fputs(",status\n", out);
    ARRAY_EACH(change, comparison->changes) {
        if (change->is_total && comparison->grouping.count)
            continue;
        csv_write_text(change->event, out);
        for (size_t i = 0; i < comparison->grouping.count; i++) {
            fputc(',', out);
            csv_write_text(change->labels[i], out);
        }
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            fprintf(out, isnan(figure(change, i)) ? "," : ",%.15g", figure(change, i));
        fprintf(out, ",%s\n", status_of(change));
    }
}

void write_comparison_json(const struct comparison *comparison, FILE *out)
{
    json_t *events = json_array();
    json_t *rows = NULL;
    ARRAY_EACH(change, comparison->changes) {
        json_t *object = json_object();
        json_array_append_new(change->is_total ? events : rows, object);
        if (change->is_total)
            json_object_set_new(object, "name", json_text(change->event));
        for (size_t i = 0; !change->is_total && i < comparison->grouping.count; i++)
            json_object_set_new(object, sort_keys[comparison->grouping.keys[i]].name,
                                json_text(change->labels[i]));
        for (size_t i = 0; i < COUNT_OF(columns) - (change->is_total ? 3 : 0); i++)
            json_object_set_new(object, columns[i].name,
                                isfinite(figure(change, i)) ? json_real(figure(change, i))
                                                            : json_null());
        json_object_set_new(object, "status", json_string(status_of(change)));
        if (change->is_total) {
            rows = json_array();
            json_object_set_new(object, "rows", rows);
        }
    }
    json_write_document(json_pack("{si so}", "schema", 1, "events", events), out);
}
