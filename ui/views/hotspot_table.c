#include "ui/views/hotspot_table.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "sample/heap/known_by.h"
#include "symbolize/demangle.h"
#include "ui/widgets/function_cells.h"
#include "ui/widgets/table.h"

enum { NAME_WIDTH = 30, WIDEST_NAME = 96, ROWS_MEASURED = 100, ROWS_WIDENED = 10 };

#define EMPTY_COLUMN_NS (10 * NS_PER_S)

struct hotspot_rows {
    struct app *app;
    const struct query *query;
    const struct result *result;
    struct baseline now; /* only where there is a baseline to compare with */
    const struct scroller *scroller;
    bool shows_objects;
    double seconds;    /* that a row is of */
    uint64_t heaviest; /* of the ranked periods */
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
    pen_bar(
        pen, style_for_percent(ranked_percent(context, row)), column->width,
        percent_of(ranked_period(context, row), ((const struct hotspot_rows *)context)->heaviest) /
            100);
}

CELL_DRAWER(draw_seconds)
{
    uint64_t period = ranked_period(context, row);
    char text[16];
    text_format(text, sizeof text, period < 100 * NS_PER_S ? "%.3f" : "%.0f",
                seconds_from_ns(period));
    pen_cell(pen, STYLE_PLAIN, column->width, ALIGN_RIGHT, period ? text : "");
}

CELL_DRAWER(draw_rate)
{
    const struct hotspot_rows *rows = context;
    uint64_t period = ranked_period(rows, row);
    struct number_text text = rate_number(app_rate_unit(rows->app, rows->app->ranked_event),
                                          (double)period / rows->seconds);
    pen_cell(pen, ranked_percent(rows, row) < 1 ? STYLE_FAINT : STYLE_PLAIN, column->width,
             ALIGN_RIGHT, period ? text.text : "");
}

/* Of an event that is of whole processes, where a share would say less. */
CELL_DRAWER(draw_figure)
{
    const struct hotspot_rows *rows = context;
    uint64_t period = row_at(rows, row)->self[column->which].period;
    struct number_text text =
        rate_number(app_rate_unit(rows->app, rows->query->events[column->which]),
                    (double)period / rows->seconds);
    pen_cell(pen, STYLE_PLAIN, column->width, ALIGN_RIGHT, period ? text.text : "");
}

CELL_DRAWER(draw_program)
{
    const struct hotspot_rows *rows = context;
    const struct row *own = row_at(rows, row);
    const struct store *store = &rows->app->session->profile.store;
    struct pen cell = *pen;
    char others[16] = "";
    if (own->program_count > 1)
        text_format(others, sizeof others, " +%u", own->program_count - 1);
    cell.end = MIN(cell.x + column->width - (int)strlen(others), pen->end);
    if (own->program_count)
        pen_text(&cell, STYLE_PLAIN, store->tasks.items[own->program_task].key.process_comm);
    cell.end = MIN(pen->x + column->width, pen->end);
    pen_text(&cell, STYLE_FAINT, others);
    pen->x = MIN(pen->x + column->width + 1, pen->end);
}

/* In points of the ranked event's share. */
CELL_DRAWER(draw_change)
{
    const struct hotspot_rows *rows = context;
    struct app *app = rows->app;
    struct profile *profile = &app->session->profile;
    const struct baseline_row *before =
        baseline_find(&app->baseline.shares, profile, row_at(rows, row));
    const struct baseline_row *now = baseline_find(&rows->now, profile, row_at(rows, row));
    double points =
        baseline_share(&rows->now, now, rows->query->ranked) -
        baseline_share(&app->baseline.shares, before,
                       (size_t)baseline_column(&app->baseline.shares, app->ranked_event));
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

/* Another function in view that reads the same; or NO_ID. One of the same object, if there is any.
 */
static uint32_t find_namesake(const struct hotspot_rows *rows, uint32_t id, int width)
{
    struct names *names = &rows->app->session->names;
    size_t first = rows->scroller->first;
    size_t end = MIN(first + (size_t)MAX(rows->scroller->area.height, 0), rows->result->rows.count);
    const char *own = names_symbol(names, id);
    AUTO_FREE char *shortened =
        strlen(own) > (size_t)width ? shorten_name(own, (size_t)width) : NULL;
    const char *shown = shortened ? shortened : own;
    uint32_t found = NO_ID;
    for (size_t i = first; i < end; i++) {
        uint32_t other = row_at(rows, i)->sample.function;
        const char *name = names_symbol(names, other);
        const struct function *functions = names->functions.items;
        AUTO_FREE char *short_name =
            strlen(name) > (size_t)width ? shorten_name(name, (size_t)width) : NULL;
        if (other != id && functions[other].inlined == functions[id].inlined &&
            text_equal(short_name ? short_name : name, shown) &&
            (found == NO_ID || functions[other].key.object == functions[id].key.object))
            found = other;
    }
    return found;
}

/* What tells a function from its namesakes: its object, its parameters, or else its address. */
static void draw_function(const struct hotspot_rows *rows, uint32_t id, int width, enum style style,
                          struct pen *pen)
{
    struct profile *profile = &rows->app->session->profile;
    struct names *names = profile->names;
    uint32_t other = find_namesake(rows, id, width);
    char remark[128] = "";
    if (other != NO_ID && !text_equal(names_object(names, id), names_object(names, other))) {
        text_copy(remark, sizeof remark, rows->shows_objects ? "" : names_object(names, id));
    } else if (other != NO_ID) {
        AUTO_FREE char *whole = names_whole_symbol(names, id);
        AUTO_FREE char *others = names_whole_symbol(names, other);
        const char *parameters = strrchr(whole, '(');
        const struct module *module = names->functions.items[id].module;
        if (module && module->identity.kind == MODULE_FUNCTION)
            text_format(remark, sizeof remark, "%s:%u", text_base_name(module->path),
                        module->identity.first_line);
        else if (parameters && !text_ends_with(others, parameters))
            text_copy(remark, sizeof remark, parameters);
        else if (!names->functions.items[id].inlined)
            text_format(remark, sizeof remark, "@%jx",
                        (uintmax_t)names->functions.items[id].key.start);
    }
    draw_function_remarked(pen, profile, id, width, style, remark[0] ? remark : NULL);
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
        !(row_at(rows, row)->total_period + row_at(rows, row)->stackless_period) || beside_function
            ? STYLE_FAINT
            : STYLE_PLAIN;
    if (key == SORT_SYMBOL && row_at(rows, row)->named_caller) {
        draw_function_under(pen, profile->names, sample.function,
                            row_at(rows, row)->named_caller - 1, column->width);
        return;
    }
    if (key == SORT_SYMBOL && row_at(rows, row)->known_ways == 1U << KNOWN_BY_TOUCH) {
        draw_function_remarked(pen, profile, sample.function, column->width, style,
                               "(first touched)");
        return;
    }
    if (key == SORT_SYMBOL) {
        draw_function(rows, sample.function, column->width, style, pen);
        return;
    }
    AUTO_FREE char *text = caption_text(sample_caption(profile, sample, key));
    bool abbreviates = text_equal(text, "[kernel.kallsyms]") && column->width < (int)strlen(text);
    pen_cell(pen, style, column->width, ALIGN_LEFT, abbreviates ? "[kernel]" : text);
}

static int by_order(const void *left, const void *right)
{
    return COMPARE(sort_keys[*(const enum sort_key *)left].column.order,
                   sort_keys[*(const enum sort_key *)right].column.order);
}

/* As wide as the names have needed, in steps, so that the columns beside it seldom move. */
static struct column_size size_of_names(const struct hotspot_rows *rows, int screen_width)
{
    struct app *app = rows->app;
    size_t first = rows->scroller->first;
    for (size_t i = first; i < MIN(first + ROWS_MEASURED, rows->result->rows.count); i++) {
        uint32_t id = row_at(rows, i)->sample.function;
        int width = text_width(names_symbol(&app->session->names, id));
        width += app->session->names.functions.items[id].inlined ? (int)strlen(" (inlined)") : 0;
        uint32_t caller = row_at(rows, i)->named_caller;
        if (caller && i < first + ROWS_WIDENED)
            width +=
                (int)strlen(" under ") + text_width(names_symbol(&app->session->names, caller - 1));
        app->tables.widest_name = MAX(app->tables.widest_name, MIN(width / 8 * 8 + 8, WIDEST_NAME));
    }
    int least = MIN(MIN(app->tables.widest_name, NAME_WIDTH), screen_width * 3 / 8);
    return (struct column_size){MAX(least, 18), MAX(app->tables.widest_name, 24), 0, 8};
}

/* On a whole machine always, and elsewhere once a second program has had a part that matters. */
static bool shows_programs(const struct hotspot_rows *rows)
{
    struct app *app = rows->app;
    const struct zoom *zoom = &rows->query->selection.zoom;
    const struct stored_task *tasks = app->session->profile.store.tasks.items;
    if (!rows->query->finds_programs || zoom_has(zoom, SORT_PID) || zoom_has(zoom, SORT_TID) ||
        zoom_has(zoom, SORT_COMM))
        return false;
    const char *first = NULL;
    app->tables.shows_programs |= session_has_open_target(app->session);
    for (size_t i = 0; i < rows->result->rows.count && ranked_percent(rows, i) >= 1; i++) {
        const struct row *row = row_at(rows, i);
        const char *name = row->program_count ? tasks[row->program_task].key.process_comm : first;
        app->tables.shows_programs |= first && (!text_equal(name, first) || row->program_count > 1);
        first = first ? first : name;
    }
    return app->tables.shows_programs;
}

static void add_labels(struct table *table, const struct hotspot_rows *rows, int screen_width)
{
    struct grouping grouping = rows->query->grouping;
    enum sort_key main =
        grouping_has(&grouping, SORT_SYMBOL) ? SORT_SYMBOL : grouping.keys[grouping.count - 1];
    if (sort_keys[main].scope != OF_SAMPLE && shows_programs(rows))
        table_add_text(table, draw_program, 0, "process", (struct column_size){10, 15, 2, 2});
    array_sort(grouping.keys, grouping.count, sizeof *grouping.keys, by_order);
    for (size_t i = 0; i < grouping.count; i++) {
        const struct sort_key_type *key = &sort_keys[grouping.keys[i]];
        struct column_size size = {key->column.least_width, key->column.most_width,
                                   key->column.priority, key->column.growth};
        if (grouping.keys[i] == SORT_SYMBOL)
            size = size_of_names(rows, screen_width);
        else if (grouping.keys[i] == main)
            size = (struct column_size){18, MAX(size.most, 40), 0, 5};
        table_add_text(table, draw_label, grouping.keys[i], key->title, size);
        table->columns[table->count - 1].click.code = 's';
    }
}

static const char *event_name(const struct hotspot_rows *rows, size_t column)
{
    return rows->app->session->profile.events.items[rows->query->events[column]].name;
}

/* While the rows follow the present, it stays for a while after one last had a sample of it, or a
 * rare event's would come and go. */
static bool shows_event(const struct hotspot_rows *rows, size_t column)
{
    struct app *app = rows->app;
    bool has_samples = false;
    size_t end = MIN(rows->result->rows.count, rows->scroller->first + ROWS_MEASURED);
    for (size_t i = 0; i < end; i++)
        has_samples |= !amount_is_empty(row_at(rows, i)->self[column]);
    if (app->time.window == WINDOW_RANGE || !session_can(app->session, CAN_SAMPLE))
        return has_samples;
    uint16_t id = rows->query->events[column];
    uint64_t now_ns = app->session->profile.end_ns;
    ARRAY_EXTEND(app->tables.shown_until_ns, (size_t)id + 1);
    if (has_samples)
        app->tables.shown_until_ns.items[id] = now_ns + EMPTY_COLUMN_NS;
    return now_ns < app->tables.shown_until_ns.items[id];
}

static void add_other_events(struct table *table, const struct hotspot_rows *rows)
{
    for (size_t i = 0, others = 0; i < rows->query->event_count; i++) {
        const struct profile_event *event =
            &rows->app->session->profile.events.items[rows->query->events[i]];
        if (i == rows->query->ranked || !shows_event(rows, i))
            continue;
        int most = MIN((int)strlen(event_name(rows, i)), 16) + 1;
        char title[32];
        text_format(title, sizeof title, "%s%s", event->name,
                    event->unit == UNIT_BYTES ? "/s" : "");
        int width = MAX((int)strlen(title), 6);
        struct column *column =
            event->of_processes
                ? table_add_column(table, draw_figure, title,
                                   (struct column_size){width, width,
                                                        event->unit == UNIT_NANOSECONDS &&
                                                                text_equal(event->name, "cpu-time")
                                                            ? 8
                                                            : 2,
                                                        1})
                : table_add_column(table, draw_share, "",
                                   (struct column_size){7, most, others++ < 3 ? 3 : 8, 1});
        column->which = i;
        column->click.code = '1' + (int)i;
    }
}

/* The ranked event in its own unit. */
static void add_amount(struct table *table, const struct hotspot_rows *rows)
{
    const struct app *app = rows->app;
    const struct profile *profile = &app->session->profile;
    enum event_role role = profile->events.items[app->ranked_event].role;
    struct rate_unit unit = app_rate_unit(app, app->ranked_event);
    if (role == ROLE_WAITING || (role == ROLE_CLOCK && profile->by_wall_time))
        table_add_column(table, draw_seconds, "seconds", (struct column_size){7, 8, 1, 1});
    else if (rows->seconds > 0 && !profile->by_wall_time)
        table_add_column(table, draw_rate,
                         unit.kind == RATE_OF_EVENTS  ? "/sec"
                         : unit.kind == RATE_OF_BYTES ? "B/s"
                         : unit.kind == RATE_OF_SIZE  ? "bytes"
                         : unit.is_estimate           ? "~CPUs"
                                                      : "CPUs",
                         (struct column_size){5, 6, unit.kind == RATE_OF_EVENTS ? 7 : 2, 1});
}

/* From when the first row has had enough samples for one. */
static bool shows_ipc(const struct hotspot_rows *rows)
{
    bool *has_had = &rows->app->tables.has_had_ipc;
    for (size_t i = 0; !*has_had && i < MIN(rows->result->rows.count, ROWS_MEASURED); i++)
        *has_had = result_ipc(rows->result, row_at(rows, i), &(double){0});
    return *has_had && rows->result->cycles >= 0;
}

static void add_columns(struct table *table, const struct hotspot_rows *rows, int screen_width)
{
    const struct app *app = rows->app;
    const struct query *query = rows->query;
    char total[16];
    text_format(total, sizeof total, "total%s",
                query->children == CHILDREN_RANKED ? app->theme.glyphs->down : "");
    table_add_column(table, draw_share, "", (struct column_size){6, 6, 1, 0})->which =
        query->ranked;
    table_add_column(table, draw_bar, "", (struct column_size){5, 10, 5, 1})->shares_title = true;
    add_amount(table, rows);
    if (rows->now.event_count)
        table_add_column(table, draw_change, "change", (struct column_size){6, 7, 1, 1});
    if (query->children != CHILDREN_OFF)
        table_add_column(table, draw_total, total, (struct column_size){6, 7, 2, 1})->click.code =
            'T';
    if (app->options->show_samples)
        table_add_column(table, draw_samples, "samples", (struct column_size){7, 9, 2, 1});
    add_other_events(table, rows);
    if (shows_ipc(rows))
        table_add_column(table, draw_ipc, "IPC", (struct column_size){4, 5, 4, 1});
    if (query->trend_length)
        table_add_column(table, draw_trend, "trend",
                         (struct column_size){6, (int)query->trend_length, 7, 1});
    add_labels(table, rows, screen_width);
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
    if (!first[1].width)
        text_copy(first->title, sizeof first->title, "self");
    if (rows->query->children != CHILDREN_RANKED)
        text_append(first->title, sizeof first->title, " %s", rows->app->theme.glyphs->down);
}

void hotspot_table_draw(struct app *app, const struct query *query, const struct result *result,
                        struct scroller *scroller, struct area area)
{
    struct hotspot_rows rows = {.app = app, .query = query, .result = result, .scroller = scroller};
    struct table table = {0};
    rows.seconds = app_seconds(app, app->ranked_event);
    if (grouping_has(&query->grouping, SORT_TIME) || zoom_has(&query->selection.zoom, SORT_TIME))
        rows.seconds = fmin(rows.seconds, seconds_from_ns(app->session->details.quantum_ns));
    for (size_t row = 0; row < result->rows.count; row++)
        rows.heaviest = MAX(rows.heaviest, ranked_period(&rows, row));
    if (app_baseline_applies(app, query))
        baseline_take(&rows.now, &app->session->profile, query, result, NULL);
    add_columns(&table, &rows, area.width);
    table_fit(&table, area.width);
    name_events(&table, &rows);
    for (const struct column *column = table.columns; column < table.columns + table.count;
         column++)
        rows.shows_objects |=
            column->draw == draw_label && column->which == SORT_DSO && column->width;
    table_draw(&table, (struct table_rows){&rows, result->rows.count, scroller}, &app->theme,
               &app->buttons, area);
    baseline_free(&rows.now);
}
