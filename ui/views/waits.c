/* The Waits view: where the target's threads wait, and for what. */
#include "base/text.h"
#include "bpf/wait_kind.h"
#include "query/waits/wait_table.h"
#include "ui/bindings.h"
#include "ui/views/event_view.h"
#include "ui/views/views.h"
#include "ui/widgets/function_cells.h"
#include "ui/widgets/table.h"

struct waits {
    struct event_view base;
    struct wait_table table;
    struct scroller scroller;
    bool follows_row; /* until the user moves it, the cursor stays at the top */
    struct row_key cursor;
    struct field filter;
    double seconds; /* that the table covers */
};

static const struct wait_row *row_at(const struct waits *view, size_t row)
{
    return row < view->table.rows.count ? &view->table.rows.items[row] : NULL;
}

static void refresh_waits(void *state, struct app *app)
{
    struct waits *view = state;
    struct wait_query query = {app->query.selection, view->base.event,
                               !app->session->target.roots.count, view->filter.text};
    query.selection.zoom = zoom_of_tasks(&query.selection.zoom);
    view->seconds = app_seconds(app, view->base.event);
    wait_table_free(&view->table);
    wait_table_build(&app->session->profile, &query, &view->table);
    if (!view->follows_row)
        view->scroller.cursor = 0;
    for (size_t i = 0; view->follows_row && i < view->table.rows.count; i++)
        if (memcmp(&row_at(view, i)->key, &view->cursor, sizeof view->cursor) == 0)
            view->scroller.cursor = i;
    if (view->table.rows.count)
        view->scroller.cursor = MIN(view->scroller.cursor, view->table.rows.count - 1);
}

/* Waits that hold up less than this much of one thread's time are no bottleneck. */
#define LEAST_HELD_UP 0.02

static bool is_at_rest(const struct waits *view)
{
    return view->table.rows.count && !view->filter.text[0] &&
           seconds_from_ns(view->table.held_up_ns) < LEAST_HELD_UP * view->seconds;
}

static enum style style_of(const struct wait_row *row)
{
    return row->is_idle ? STYLE_FAINT : STYLE_PLAIN;
}

CELL_DRAWER(draw_share)
{
    const struct waits *view = context;
    if (row_at(view, row)->is_idle)
        pen_cell(pen, STYLE_FAINT, column->width, ALIGN_RIGHT, "idle");
    else if (is_at_rest(view))
        pen_cell(pen, STYLE_FAINT, column->width, ALIGN_RIGHT, "brief");
    else
        draw_percent(pen, column->width, row_at(view, row)->amount.period, view->table.held_up_ns,
                     true);
}

CELL_DRAWER(draw_bar)
{
    const struct waits *view = context;
    uint64_t period =
        row_at(view, row)->is_idle || is_at_rest(view) ? 0 : row_at(view, row)->amount.period;
    pen_bar(pen, style_for_percent(percent_of(period, view->table.held_up_ns)), column->width,
            percent_of(period, row_at(view, 0)->amount.period) / 100);
}

enum figure { FIGURE_TIME, FIGURE_COUNT, FIGURE_LONGEST, FIGURE_THREADS };

/* Of tasks without a thread, only their time and so their mean number are known. */
static uint64_t figure_of(const struct waits *view, const struct wait_row *row, size_t figure)
{
    if (row->is_sampled && figure != FIGURE_TIME)
        return figure == FIGURE_THREADS && view->seconds > 0
                   ? (uint64_t)(seconds_from_ns(row->amount.period) / view->seconds + 0.9)
                   : 0;
    return (uint64_t[]){row->amount.period, row->amount.samples, row->longest_ns,
                        row->threads}[figure];
}

CELL_DRAWER(draw_figure)
{
    const struct wait_row *own = row_at(context, row);
    uint64_t value = figure_of(context, own, column->which);
    bool is_time = column->which == FIGURE_TIME || column->which == FIGURE_LONGEST;
    pen_cell(pen, style_of(own), column->width, ALIGN_RIGHT,
             !value    ? pen->theme->glyphs->zero
             : is_time ? text_duration(value).text
                       : text_compact((double)value).text);
}

/* NO_ID if it has no stack. */
static uint32_t function_of(const struct wait_row *row)
{
    return row ? value_function(row->key.fields[SORT_SITE]) : NO_ID;
}

CELL_DRAWER(draw_label)
{
    const struct waits *view = context;
    const struct wait_row *own = row_at(view, row);
    struct profile *profile = &view->base.app->session->profile;
    enum sort_key key = (enum sort_key)column->which;
    uint32_t function = function_of(own);
    AUTO_FREE char *text =
        key == SORT_DSO
            ? memory_copy_string(function == NO_ID ? "" : names_object(profile->names, function))
        : key == SORT_PID && own->is_of_all
            ? memory_copy_string("")
            : caption_text(sample_caption(profile, own->sample, key));
    const char *remark = own->is_sampled                          ? "(sampled)"
                         : own->key.fields[SORT_WAIT] == WAIT_GIL ? "(holds it)"
                                                                  : NULL;
    if (key == SORT_SITE && function != NO_ID)
        draw_function_remarked(pen, profile, function, column->width, style_of(own), remark);
    else
        pen_cell(pen, key == SORT_WAIT && !own->is_idle ? STYLE_ACCENT : style_of(own),
                 column->width, ALIGN_LEFT, text);
}

static const char *explain_emptiness(const struct waits *view, const struct app *app)
{
    const struct profile *profile = &app->session->profile;
    struct time_range time = profile_clip(profile, app->query.selection.range);
    if (view->filter.text[0])
        return "No row matches the filter.";
    if (profile->events.items[view->base.event].dropped)
        return "The event off-cpu has been dropped; W adds it again.";
    if (app->time.window == WINDOW_RANGE &&
        time.end_ns <= profile->events.items[view->base.event].since_ns)
        return "This time is from before waits were timed; w returns to now.";
    return app_shows_the_past(app) ? "No thread waited in this time."
                                   : "No thread has waited just now.";
}

static void draw_waits(void *state, struct app *app, struct area area)
{
    struct waits *view = state;
    struct table table = {0};
    table_add_column(&table, draw_share, "share", (struct column_size){6, 6, 1, 0});
    table_add_column(&table, draw_bar, "", (struct column_size){5, 10, 6, 1});
    table_add_text(&table, draw_label, SORT_WAIT, "wait", (struct column_size){9, 9, 1, 0});
    table_add_column(&table, draw_figure, "time", (struct column_size){8, 11, 2, 1})->which =
        FIGURE_TIME;
    table_add_column(&table, draw_figure, "count", (struct column_size){5, 7, 4, 1})->which =
        FIGURE_COUNT;
    table_add_column(&table, draw_figure, "longest", (struct column_size){8, 11, 4, 1})->which =
        FIGURE_LONGEST;
    table_add_column(&table, draw_figure, "threads", (struct column_size){7, 7, 5, 0})->which =
        FIGURE_THREADS;
    table_add_text(&table, draw_label, SORT_SITE, "function",
                   (struct column_size){32, MAX(app->tables.widest_name, 48), 0, 6});
    table_add_text(&table, draw_label, SORT_DSO, "object", (struct column_size){9, 20, 2, 1});
    if (grouping_has(&view->table.grouping, SORT_PID))
        table_add_text(&table, draw_label, SORT_PID, "process", (struct column_size){14, 24, 3, 2});
    table_fit(&table, area.width);
    if (is_at_rest(view) && area.height > 2) {
        struct pen pen = pen_at(&app->theme, area.top++, area.width);
        area.height--;
        pen_text(&pen, STYLE_STRONG, " No bottleneck: its threads wait only for work.");
    }
    table_draw(&table, (struct table_rows){view, view->table.rows.count, &view->scroller},
               &app->theme, &app->buttons, area);
    if (!view->table.rows.count && area.height > 2) {
        struct pen pen = pen_at(&app->theme, area.top + 2, area.width);
        pen_format(&pen, STYLE_STRONG, " %s", explain_emptiness(view, app));
    }
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct waits *view = state;
    const struct wait_row *row = row_at(view, view->scroller.cursor);
    if (app->typing) {
        field_draw(&view->filter, pen, "filter:");
        return;
    }
    if (row && row->is_idle)
        pen_text(pen, STYLE_FAINT, " idle, as it waits for work:");
    if (function_of(row) != NO_ID)
        draw_function_status(pen, &app->session->names, function_of(row));
    if (session_could_copy_stacks(app->session))
        pen_text(pen, STYLE_WARM, "  C copies stacks, to see past libraries");
}

static void highlight_row(void *state, struct app *app, struct series_request *request)
{
    const struct waits *view = state;
    const struct wait_row *row = row_at(view, view->scroller.cursor);
    if (row && app->ranked_event == view->base.event)
        request->part = zoom_to_row((struct zoom){0}, &view->table.grouping, row->key);
    if (row && row->is_of_all)
        zoom_clear(&request->part, SORT_PID);
}

static void describe_waits(void *state, struct app *app, struct view_contents *contents)
{
    const struct waits *view = state;
    (void)app;
    contents->query.selection.zoom = zoom_of_tasks(&contents->query.selection.zoom);
    contents->query.grouping = view->table.grouping;
    contents->query.children =
        contents->format->profile.needs_stacks ? CHILDREN_SHOWN : CHILDREN_OFF;
    contents->query.search = view->filter.text;
}

static KEY_ACTION(open_row)
{
    const struct waits *view = state;
    const struct wait_row *row = row_at(view, view->scroller.cursor);
    struct zoom zoom = zoom_of_tasks(&app->query.selection.zoom);
    for (size_t i = 0; row && i < (row->is_of_all ? 1 : view->table.grouping.count); i++)
        zoom_narrow(&zoom, &app->session->profile, row->sample, view->table.grouping.keys[i]);
    if (row)
        wait_detail_open(app, view->base.event, zoom);
}

static KEY_ACTION(measure_row)
{
    const struct waits *view = state;
    uint32_t function = function_of(row_at(view, view->scroller.cursor));
    if (function != NO_ID)
        calls_measure(app, function);
}

static KEY_ACTION(name_row)
{
    const struct waits *view = state;
    uint32_t function = function_of(row_at(view, view->scroller.cursor));
    if (function != NO_ID)
        whole_name_open(app, function);
}

static KEY_ACTION(type_filter)
{
    app->typing = true;
}

static KEY_ACTION(clear_or_leave)
{
    struct waits *view = state;
    if (view->filter.text[0])
        view->filter.text[0] = '\0';
    else
        go_back(state, app, key);
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct waits *view = state;
    if (app->typing && filter_key(&view->filter, &app->typing, key)) {
        view->follows_row &= !app->typing;
        app->stale = true;
        return true;
    }
    if (!scroller_key(&view->scroller, key, view->table.rows.count))
        return false;
    view->follows_row = row_at(view, view->scroller.cursor) && key->code != CODE_HOME;
    if (view->follows_row)
        view->cursor = row_at(view, view->scroller.cursor)->key;
    return true;
}

static void destroy_waits(void *state)
{
    struct waits *view = state;
    event_view_close(&view->base);
    wait_table_free(&view->table);
    free(view);
}

static bool can_show_waits(const struct app *app)
{
    return event_view_find(app, ROLE_WAITING) != NO_ID ||
           (app->can_trace && session_can(app->session, CAN_SAMPLE));
}

static void open_waits(struct app *app)
{
    static const struct event_view_kind kind = {
        &waits_view, ROLE_WAITING, "off-cpu",
        "these samples have no waits: take them with --off-cpu", sizeof(struct waits)};
    event_view_open(app, &kind);
}

static const struct binding bindings[] = {
    {"\n", 0, open_row, "Enter", "its stacks, and who ends it", NULL},
    {"u", 0, measure_row, "u", "measure its calls, or stop", NULL},
    {"F", 0, event_view_show_flame, "F", "a flame graph of the waits", NULL},
    {"x", 0, name_row, "x", "the whole name", NULL},
    {"/", 0, type_filter, "/", "filter by name or kind", NULL},
    {"\033", 0, clear_or_leave, NULL, NULL, NULL},
    {0},
};

static const struct hint hints[] = {
    {"\n", "stacks, wakers", CODE_ENTER},
    {"u", "calls", 'u'},
    {"^", "peak", '^'},
    {"[ ]", "time", '['},
    {"/", "filter", '/'},
    {"F", "flame", 'F'},
    {"o", "hotspots", 'o'},
    {"w", "window", 'w'},
    {"f", "freeze", 'f'},
    {"P", "save", 'P'},
    {"?", "help", '?'},
    {"q", "quit", 'q'},
    {0},
};

const struct view_type waits_view = {.name = "Waits",
                                     .key = 'W',
                                     .summary = "where threads wait",
                                     .can_work = can_show_waits,
                                     .open = open_waits,
                                     .refresh = refresh_waits,
                                     .draw = draw_waits,
                                     .status = draw_status,
                                     .highlight = highlight_row,
                                     .describe = describe_waits,
                                     .destroy = destroy_waits,
                                     .input = take_input,
                                     .bindings = bindings,
                                     .hints = hints};
