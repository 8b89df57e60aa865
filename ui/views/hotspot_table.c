#include "ui/views/hotspot_table.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "ui/widgets/function_cells.h"
#include "ui/widgets/table.h"

struct hotspot_rows {
    struct app *app;
    const struct query *query;
    const struct result *result;
    struct baseline now; /* only where there is a baseline to compare with */
};

static const struct row *row_at(const struct hotspot_rows *rows, size_t row)
{
    return rows->result->rows.items[row];
}

static uint64_t ranked_period(const struct hotspot_rows *rows, size_t row)
{
    const struct query *query = rows->query;
    return query->children == CHILDREN_RANKED ? row_at(rows, row)->total_period
                                              : row_at(rows, row)->self[query->ranked].period;
}

static double ranked_percent(const struct hotspot_rows *rows, size_t row)
{
    return percent_of(ranked_period(rows, row), rows->result->whole[rows->query->ranked].period);
}

CELL_DRAWER(draw_share)
{
    const struct hotspot_rows *rows = context;
    draw_percent(pen, column->width, row_at(rows, row)->self[column->which].period,
                 rows->result->whole[column->which].period, column->which == rows->query->ranked);
}

CELL_DRAWER(draw_bar)
{
    pen_bar(pen, style_for_percent(ranked_percent(context, row)), column->width,
            percent_of(ranked_period(context, row), ranked_period(context, 0)) / 100);
}

CELL_DRAWER(draw_seconds)
{
    uint64_t period = ranked_period(context, row);
    char text[16];
    text_format(text, sizeof text, period < 100 * NS_PER_S ? "%.3f" : "%.0f",
                seconds_from_ns(period));
    pen_cell(pen, STYLE_PLAIN, column->width, ALIGN_RIGHT, period ? text : "");
}

/* In points of the ranked event's share. */
CELL_DRAWER(draw_change)
{
    const struct hotspot_rows *rows = context;
    struct app *app = rows->app;
    struct profile *profile = &app->session->profile;
    const struct baseline_row *before = baseline_find(&app->baseline, profile, row_at(rows, row));
    const struct baseline_row *now = baseline_find(&rows->now, profile, row_at(rows, row));
    double points = baseline_share(&rows->now, now, rows->query->ranked) -
                    baseline_share(&app->baseline, before,
                                   (size_t)baseline_column(&app->baseline, app->ranked_event));
    char text[16] = "";
    if (fabs(points) >= 0.05)
        text_format(text, sizeof text, "%+.1f", points);
    pen_cell(pen,
             points >= 1    ? STYLE_HOT
             : points <= -1 ? STYLE_COOL
                            : STYLE_FAINT,
             column->width, ALIGN_RIGHT, text);
}

CELL_DRAWER(draw_total)
{
    const struct hotspot_rows *rows = context;
    draw_percent(pen, column->width, row_at(rows, row)->total_period,
                 rows->result->whole[rows->query->ranked].period, true);
}

CELL_DRAWER(draw_samples)
{
    const struct hotspot_rows *rows = context;
    uint64_t samples = row_at(rows, row)->self[rows->query->ranked].samples;
    pen_cell(pen, STYLE_PLAIN, column->width, ALIGN_RIGHT,
             samples < 1000000 ? text_grouped(samples).text : text_compact((double)samples).text);
}

CELL_DRAWER(draw_ipc)
{
    const struct hotspot_rows *rows = context;
    char text[16] = "";
    double ipc;
    if (result_ipc(rows->result, row_at(rows, row), &ipc))
        text_format(text, sizeof text, ipc < 10 ? "%.2f" : "%.0f", ipc);
    pen_cell(pen, STYLE_PLAIN, column->width, ALIGN_RIGHT, text);
}

/* Each is scaled to itself, so the noise of a cold row must not catch the eye. */
CELL_DRAWER(draw_trend)
{
    const struct hotspot_rows *rows = context;
    pen_trend(pen, ranked_percent(rows, row) < 1 ? STYLE_GHOST : STYLE_ACCENT, column->width,
              result_trend(rows->result, row_at(rows, row)), rows->result->trend_length);
}

CELL_DRAWER(draw_label)
{
    const struct hotspot_rows *rows = context;
    struct profile *profile = &rows->app->session->profile;
    struct row_sample sample = row_at(rows, row)->sample;
    enum sort_key key = (enum sort_key)column->which;
    bool beside_function =
        sort_keys[key].scope == OF_OBJECT && grouping_has(&rows->query->grouping, SORT_SYMBOL);
    enum style style =
        !row_at(rows, row)->total_period || beside_function ? STYLE_FAINT : STYLE_PLAIN;
    if (key == SORT_SYMBOL) {
        draw_function_name(pen, profile, sample.function, column->width, style);
        return;
    }
    AUTO_FREE char *text = label_text(sample_label(profile, sample, key));
    bool abbreviates = text_equal(text, "[kernel.kallsyms]") && column->width < (int)strlen(text);
    pen_cell(pen, style, column->width, ALIGN_LEFT, abbreviates ? "[kernel]" : text);
}

static int by_order(const void *left, const void *right)
{
    return COMPARE(sort_keys[*(const enum sort_key *)left].column.order,
                   sort_keys[*(const enum sort_key *)right].column.order);
}

static void add_labels(struct table *table, struct grouping grouping)
{
    enum sort_key main =
        grouping_has(&grouping, SORT_SYMBOL) ? SORT_SYMBOL : grouping.keys[grouping.count - 1];
    array_sort(grouping.keys, grouping.count, sizeof *grouping.keys, by_order);
    for (size_t i = 0; i < grouping.count; i++) {
        const struct sort_key_type *key = &sort_keys[grouping.keys[i]];
        struct column_size size = {key->column.least_width, key->column.most_width,
                                   key->column.priority, key->column.growth};
        if (grouping.keys[i] == main)
            size = (struct column_size){18, MAX(size.most, 60), 0, 5};
        struct column *column = table_add_column(table, draw_label, key->title, size);
        column->which = grouping.keys[i];
        column->alignment = ALIGN_LEFT;
        column->click.code = 's';
    }
}

static const char *event_name(const struct hotspot_rows *rows, size_t column)
{
    return rows->app->session->profile.events.items[rows->query->events[column]].name;
}

static void add_other_events(struct table *table, const struct hotspot_rows *rows)
{
    for (size_t i = 0, others = 0; i < rows->query->event_count; i++) {
        if (i == rows->query->ranked)
            continue;
        int most = MIN((int)strlen(event_name(rows, i)), 24) + 1;
        struct column *column = table_add_column(
            table, draw_share, "", (struct column_size){7, most, others++ < 3 ? 3 : 8, 1});
        column->which = i;
        column->click.code = '1' + (int)i;
    }
}

static void add_columns(struct table *table, const struct hotspot_rows *rows)
{
    const struct app *app = rows->app;
    const struct query *query = rows->query;
    char total[16];
    text_format(total, sizeof total, "total%s",
                query->children == CHILDREN_RANKED ? app->theme.glyphs->down : "");
    table_add_column(table, draw_share, "", (struct column_size){6, 6, 1, 0})->which =
        query->ranked;
    table_add_column(table, draw_bar, "", (struct column_size){5, 24, 5, 2})->shares_title = true;
    if (app->session->profile.events.items[app->ranked_event].role == ROLE_WAITING)
        table_add_column(table, draw_seconds, "seconds", (struct column_size){7, 8, 1, 1});
    if (rows->now.event_count)
        table_add_column(table, draw_change, "change", (struct column_size){6, 7, 1, 1});
    if (query->children != CHILDREN_OFF)
        table_add_column(table, draw_total, total, (struct column_size){6, 7, 2, 1})->click.code =
            'T';
    if (app->options->show_samples)
        table_add_column(table, draw_samples, "samples", (struct column_size){7, 9, 2, 1});
    add_other_events(table, rows);
    if (rows->result->cycles >= 0)
        table_add_column(table, draw_ipc, "IPC", (struct column_size){4, 5, 4, 1});
    if (query->trend_length)
        table_add_column(table, draw_trend, "trend", (struct column_size){6, TREND_SLICES, 7, 1});
    add_labels(table, query->grouping);
}

/* As much of each event's name as its column has room for. The first reaches over the bar. */
static void name_events(struct table *table, const struct hotspot_rows *rows)
{
    struct column *first = table->columns;
    for (struct column *column = first; column < first + table->count; column++) {
        int width = column == first
                        ? first[0].width + first[1].width + (first[0].width && first[1].width) - 2
                        : column->width;
        if (column->draw == draw_share)
            short_event_name(event_name(rows, column->which), width, column->title,
                             sizeof column->title - 8);
    }
    first->alignment = ALIGN_LEFT;
    if (rows->query->children != CHILDREN_RANKED)
        text_append(first->title, sizeof first->title, " %s", rows->app->theme.glyphs->down);
}

void hotspot_table_draw(struct app *app, const struct query *query, const struct result *result,
                        struct scroller *scroller, struct area area)
{
    struct hotspot_rows rows = {.app = app, .query = query, .result = result};
    struct table table = {0};
    if (app_baseline_applies(app, query))
        baseline_take(&rows.now, &app->session->profile, query, result, MATCH_WITHIN_RUN);
    add_columns(&table, &rows);
    table_fit(&table, area.width);
    name_events(&table, &rows);
    table_draw(&table, (struct table_rows){&rows, result->rows.count, scroller}, &app->theme,
               &app->buttons, area);
    baseline_free(&rows.now);
}
