#include "ui/views/hotspot_table.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "ui/widgets/function_cells.h"

enum part_kind {
    PART_SHARE,
    PART_BAR,
    PART_SECONDS,
    PART_CHANGE,
    PART_TOTAL,
    PART_SAMPLES,
    PART_IPC,
    PART_TREND,
    PART_LABEL
};

enum { MOST_PARTS = QUERY_MAX_EVENTS + SORT_KEY_COUNT + 7 };

struct table {
    struct app *app;
    const struct query *query;
    const struct result *result;
    struct baseline now; /* only where there is a baseline to compare with */
    uint64_t heaviest;   /* what a full bar is */
    size_t count;
    struct part {
        enum part_kind kind;
        size_t which; /* an event's column, or a sort key */
    } parts[MOST_PARTS];
    struct column columns[MOST_PARTS];
};

static void add_part(struct table *table, enum part_kind kind, size_t which, struct column column)
{
    table->parts[table->count] = (struct part){kind, which};
    table->columns[table->count++] = column;
}

static const char *event_name(const struct table *table, size_t column)
{
    return table->app->session->profile.events.items[table->query->events[column]].name;
}

static void add_labels(struct table *table)
{
    /* Who ran it, then what it is, then where it is from. */
    static const struct {
        enum sort_key key;
        struct column column;
    } labels[] = {
        {SORT_CPU, {3, 3, 2, 0, 0}},       {SORT_COMM, {10, 16, 2, 2, 0}},
        {SORT_PID, {14, 24, 2, 2, 0}},     {SORT_TID, {14, 24, 2, 2, 0}},
        {SORT_SYMBOL, {18, 90, 0, 5, 0}},  {SORT_SRCLINE, {16, 40, 1, 3, 0}},
        {SORT_SRCFILE, {12, 32, 2, 3, 0}}, {SORT_DSO, {10, 32, 6, 3, 0}},
    };
    const struct grouping *grouping = &table->query->grouping;
    bool has_main = grouping_has(grouping, SORT_SYMBOL);
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        struct column column = labels[i].column;
        if (!grouping_has(grouping, labels[i].key))
            continue;
        if (!has_main && labels[i].key == grouping->keys[grouping->count - 1])
            column = (struct column){18, 60, 0, 5, 0};
        add_part(table, PART_LABEL, labels[i].key, column);
    }
}

static void plan_columns(struct table *table, int width)
{
    const struct query *query = table->query;
    add_part(table, PART_SHARE, query->ranked, (struct column){6, 6, 1, 0, 0});
    add_part(table, PART_BAR, 0, (struct column){5, 24, 5, 2, 0});
    if (table->app->session->profile.events.items[table->app->ranked_event].role == ROLE_WAITING)
        add_part(table, PART_SECONDS, 0, (struct column){7, 8, 1, 1, 0});
    if (table->now.event_count)
        add_part(table, PART_CHANGE, 0, (struct column){6, 7, 1, 1, 0});
    if (query->children != CHILDREN_OFF)
        add_part(table, PART_TOTAL, 0, (struct column){6, 7, 2, 1, 0});
    if (table->app->options->show_samples)
        add_part(table, PART_SAMPLES, 0, (struct column){7, 9, 2, 1, 0});
    for (size_t i = 0, others = 0; i < query->event_count; i++) {
        int most = MIN((int)strlen(event_name(table, i)), 24) + 1;
        if (i != query->ranked)
            add_part(table, PART_SHARE, i, (struct column){7, most, others++ < 3 ? 3 : 8, 1, 0});
    }
    if (table->result->cycles >= 0)
        add_part(table, PART_IPC, 0, (struct column){4, 5, 4, 1, 0});
    if (query->trend_length)
        add_part(table, PART_TREND, 0, (struct column){6, TREND_SLICES, 7, 1, 0});
    add_labels(table);
    columns_fit(table->columns, table->count, width - 1);
}

static void draw_ranked_title(const struct table *table, struct pen *pen, int width)
{
    char name[EVENT_NAME_SIZE];
    char text[EVENT_NAME_SIZE + 8];
    bool marked = table->query->children != CHILDREN_RANKED;
    short_event_name(event_name(table, table->query->ranked), width - 2, name, sizeof name);
    text_format(text, sizeof text, "%s %s", name, marked ? pen->theme->glyphs->down : "");
    pen_cell(pen, STYLE_HEADING, width, ALIGN_LEFT, text);
}

static void draw_title(const struct table *table, size_t index, struct pen *pen)
{
    struct part part = table->parts[index];
    int width = table->columns[index].width;
    int x = pen->x;
    char text[EVENT_NAME_SIZE];
    if (part.kind == PART_SHARE) {
        short_event_name(event_name(table, part.which), width, text, sizeof text);
        pen_cell(pen, STYLE_HEADING, width, ALIGN_RIGHT, text);
        app_add_button(table->app, pen, x, ACTION_CHOOSE_EVENT, (wchar_t)('1' + part.which));
    } else if (part.kind == PART_TOTAL) {
        text_format(text, sizeof text, "total%s",
                    table->query->children == CHILDREN_RANKED ? pen->theme->glyphs->down : "");
        pen_cell(pen, STYLE_HEADING, width, ALIGN_RIGHT, text);
        app_add_button(table->app, pen, x, ACTION_RANK_TOTAL, 0);
    } else if (part.kind == PART_LABEL) {
        pen_cell(pen, STYLE_HEADING, width, ALIGN_LEFT, sort_key_title((enum sort_key)part.which));
        app_add_button(table->app, pen, x, ACTION_GROUP, 0);
    } else {
        pen_cell(pen, STYLE_HEADING, width, ALIGN_RIGHT,
                 part.kind == PART_SAMPLES   ? "samples"
                 : part.kind == PART_SECONDS ? "seconds"
                 : part.kind == PART_CHANGE  ? "change"
                 : part.kind == PART_IPC     ? "IPC"
                                             : "trend");
    }
}

static void draw_titles(const struct table *table, struct pen pen)
{
    int share = table->columns[0].width;
    int bar = table->columns[1].width;
    pen_cell(&pen, STYLE_HEADING, 0, ALIGN_LEFT, "");
    if (share || bar)
        draw_ranked_title(table, &pen, share + bar + (share && bar));
    for (size_t i = 2; i < table->count; i++)
        if (table->columns[i].width)
            draw_title(table, i, &pen);
    if (pen.x < pen.end)
        pen_cell(&pen, STYLE_HEADING, pen.end - pen.x, ALIGN_LEFT, "");
}

static uint64_t ranked_period(const struct query *query, const struct row *row)
{
    return query->children == CHILDREN_RANKED ? row->total_period : row->self[query->ranked].period;
}

static void draw_label(const struct table *table, const struct row *row, enum sort_key key,
                       int width, struct pen *pen)
{
    struct profile *profile = &table->app->session->profile;
    bool quiet = !row->total_period;
    bool beside_function = key == SORT_DSO && grouping_has(&table->query->grouping, SORT_SYMBOL);
    enum style style = quiet || beside_function ? STYLE_FAINT : STYLE_PLAIN;
    if (key == SORT_SYMBOL) {
        draw_function_name(pen, profile, row->sample.function, width, style);
        return;
    }
    AUTO_FREE char *text = label_text(sample_label(profile, row->sample, key));
    bool abbreviates = text_equal(text, "[kernel.kallsyms]") && width < (int)strlen(text);
    pen_cell(pen, style, width, ALIGN_LEFT, abbreviates ? "[kernel]" : text);
}

/* In points of the ranked event's share. */
static void draw_change(const struct table *table, const struct row *row, int width,
                        struct pen *pen)
{
    struct app *app = table->app;
    const struct baseline_row *before = baseline_find(&app->baseline, &app->session->profile, row);
    const struct baseline_row *now = baseline_find(&table->now, &app->session->profile, row);
    size_t column = (size_t)baseline_column(&app->baseline, app->ranked_event);
    double points = baseline_share(&table->now, now, table->query->ranked) -
                    baseline_share(&app->baseline, before, column);
    char text[16] = "";
    if (fabs(points) >= 0.05)
        text_format(text, sizeof text, "%+.1f", points);
    pen_cell(pen,
             points >= 1    ? STYLE_HOT
             : points <= -1 ? STYLE_COOL
                            : STYLE_FAINT,
             width, ALIGN_RIGHT, text);
}

static void draw_part(const struct table *table, const struct row *row, size_t index,
                      struct pen *pen)
{
    const struct result *result = table->result;
    struct part part = table->parts[index];
    size_t ranked = table->query->ranked;
    int width = table->columns[index].width;
    uint64_t weight = ranked_period(table->query, row);
    char text[16] = "";
    double ipc;
    switch (part.kind) {
    case PART_SHARE:
        draw_percent(pen, width, row->self[part.which].period, result->whole[part.which].period,
                     part.which == ranked);
        break;
    case PART_BAR:
        pen_bar(pen, style_for_percent(percent_of(weight, result->whole[ranked].period)), width,
                percent_of(weight, table->heaviest) / 100);
        break;
    case PART_SECONDS:
        text_format(text, sizeof text, weight < 100 * NS_PER_S ? "%.3f" : "%.0f",
                    seconds_from_ns(weight));
        pen_cell(pen, STYLE_PLAIN, width, ALIGN_RIGHT, weight ? text : "");
        break;
    case PART_CHANGE:
        draw_change(table, row, width, pen);
        break;
    case PART_TOTAL:
        draw_percent(pen, width, row->total_period, result->whole[ranked].period, true);
        break;
    case PART_SAMPLES:
        pen_cell(pen, STYLE_PLAIN, width, ALIGN_RIGHT,
                 row->self[ranked].samples < 1000000
                     ? text_grouped(row->self[ranked].samples).text
                     : text_compact((double)row->self[ranked].samples).text);
        break;
    case PART_IPC:
        if (result_ipc(result, row, &ipc))
            text_format(text, sizeof text, ipc < 10 ? "%.2f" : "%.0f", ipc);
        pen_cell(pen, STYLE_PLAIN, width, ALIGN_RIGHT, text);
        break;
    case PART_TREND:
        /* Each is scaled to itself, so the noise of a cold row must not catch the eye. */
        pen_trend(pen,
                  percent_of(weight, result->whole[ranked].period) < 1 ? STYLE_GHOST : STYLE_ACCENT,
                  width, result_trend(result, row), result->trend_length);
        break;
    case PART_LABEL:
        draw_label(table, row, (enum sort_key)part.which, width, pen);
        break;
    }
}

void hotspot_table_draw(struct app *app, const struct query *query, const struct result *result,
                        struct scroller *scroller, struct area area)
{
    struct table table = {.app = app, .query = query, .result = result};
    if (app_baseline_applies(app, query))
        baseline_take(&table.now, &app->session->profile, query, result, MATCH_WITHIN_RUN);
    plan_columns(&table, area.width);
    if (area.height > 1) {
        draw_titles(&table, pen_at(&app->theme, area.top++, area.width));
        area.height--;
    }
    if (result->rows.count)
        table.heaviest = ranked_period(query, result->rows.items[0]);
    size_t end = scroller_fit(scroller, area, result->rows.count);
    for (size_t row = scroller->first; row < end; row++) {
        struct pen pen = scroller_pen(scroller, &app->theme, row);
        for (size_t i = 0; i < table.count; i++)
            if (table.columns[i].width)
                draw_part(&table, result->rows.items[row], i, &pen);
    }
    baseline_free(&table.now);
}
