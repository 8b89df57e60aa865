/* The Heap view: which code holds the memory by which the target has grown. */
#include <math.h>

#include "query/heap/holders.h"
#include "ui/bindings.h"
#include "ui/views/event_view.h"
#include "ui/views/views.h"
#include "ui/widgets/function_cells.h"
#include "ui/widgets/row_list.h"
#include "ui/widgets/table.h"

struct heap_view {
    struct event_view base;
    struct query query;
    struct row_list list;
    struct baseline now; /* its rows as a baseline has them, while there is one */
    struct zoom zoom_before, first_zoom;
    bool by_line, was_recent;
};

static const struct row *row_at(const struct heap_view *view, size_t row)
{
    return view->list.result.rows.items[row];
}

static struct profile *profile_of(const struct heap_view *view)
{
    return &view->base.app->session->profile;
}

static void refresh_heap(void *state, struct app *app)
{
    struct heap_view *view = state;
    struct query *query = &view->query;
    *query = (struct query){app->query.selection,
                            {{SORT_SITE}, 1},
                            {view->base.event},
                            .event_count = 1,
                            .search = view->list.filter.text};
    query->selection.zoom = zoom_of_tasks(&query->selection.zoom);
    if (view->by_line)
        query->grouping.keys[query->grouping.count++] = SORT_SRCLINE;
    if (!app->session->target.roots.count && !zoom_has(&query->selection.zoom, SORT_PID))
        query->grouping.keys[query->grouping.count++] = SORT_PID;
    result_free(&view->list.result);
    query_run(profile_of(view), query, &view->list.result);
    row_list_place_cursor(&view->list);
    baseline_free(&view->now);
    view->now = (struct baseline){0};
    if (app_baseline_applies(app, query))
        baseline_take(&view->now, profile_of(view), query, &view->list.result, NULL);
}

static enum style style_of(const struct row *row)
{
    return row->self[0].period ? STYLE_PLAIN : STYLE_FAINT;
}

CELL_DRAWER(draw_share)
{
    const struct heap_view *view = context;
    draw_percent(pen, column->width, row_at(view, row)->self[0].period,
                 view->list.result.whole[0].period, true);
}

CELL_DRAWER(draw_bar)
{
    const struct heap_view *view = context;
    uint64_t held = row_at(view, row)->self[0].period;
    pen_bar(pen, style_for_percent(percent_of(held, view->list.result.whole[0].period)),
            column->width, percent_of(held, row_at(view, 0)->self[0].period) / 100);
}

CELL_DRAWER(draw_held)
{
    const struct row *own = row_at(context, row);
    pen_cell(
        pen, style_of(own), column->width, ALIGN_RIGHT,
        heap_held_text(own->known_ways, own->self[0], own->values.of[VALUE_EARLIER_BYTES]).text);
}

CELL_DRAWER(draw_allocated)
{
    const struct heap_view *view = context;
    double seconds = app_seconds(view->base.app, view->base.event);
    pen_cell(pen, style_of(row_at(view, row)), column->width, ALIGN_RIGHT,
             heap_rate_text(&row_at(view, row)->values, seconds).text);
}

CELL_DRAWER(draw_change)
{
    enum { LEAST_BYTES = 4096 };
    const struct heap_view *view = context;
    const struct baseline_row *before =
        baseline_find(&view->base.app->baseline.shares, profile_of(view), row_at(view, row));
    const struct baseline_row *now = baseline_find(&view->now, profile_of(view), row_at(view, row));
    double bytes =
        (now ? (double)now->self[0].period : 0) - (before ? (double)before->self[0].period : 0);
    char text[40] = "";
    if (fabs(bytes) >= LEAST_BYTES)
        text_format(text, sizeof text, "%c%sB", bytes > 0 ? '+' : '-',
                    text_compact(fabs(bytes)).text);
    pen_cell(pen, bytes > 0 ? STYLE_HOT : STYLE_COOL, column->width, ALIGN_RIGHT, text);
}

CELL_DRAWER(draw_known)
{
    unsigned ways = row_at(context, row)->known_ways;
    pen_cell(pen, ways & 1U << KNOWN_BY_TOUCH ? STYLE_WARM : STYLE_FAINT, column->width,
             ALIGN_RIGHT, known_by_phrase(ways) ? known_by_phrase(ways) : "");
}

/* NO_ID for a row that is no code's. */
static uint32_t function_of(const struct row *row)
{
    return row && known_by_phrase(row->known_ways) ? value_function(row->key.fields[SORT_SITE])
                                                   : NO_ID;
}

CELL_DRAWER(draw_label)
{
    const struct heap_view *view = context;
    const struct row *own = row_at(view, row);
    enum sort_key key = (enum sort_key)column->which;
    bool is_code = function_of(own) != NO_ID;
    AUTO_FREE char *text = caption_text(sample_caption(profile_of(view), own->sample, key));
    if (key == SORT_SITE && is_code)
        draw_function_name(pen, profile_of(view), function_of(own), column->width, style_of(own));
    else
        pen_cell(pen, key == SORT_DSO ? STYLE_FAINT : style_of(own), column->width, ALIGN_LEFT,
                 is_code || key == SORT_SITE || key == SORT_PID ? text : "");
}

static const char *explain_emptiness(const struct heap_view *view, const struct app *app)
{
    const struct profile_event *event = &profile_of(view)->events.items[view->base.event];
    struct time_range time = profile_clip(profile_of(view), app->query.selection.range);
    if (event->dropped)
        return "The event heap has been dropped; H adds it again.";
    if (app->time.window == WINDOW_RANGE && time.end_ns <= event->since_ns)
        return "This time is from before the heap was watched; w returns to now.";
    if (app->time.window == WINDOW_RANGE && time_range_length_ns(time) < NS_PER_S / 2)
        return "This time is too short: the heap is looked at five times a second.";
    return app_shows_the_past(app) ? "It did not grow in this time."
                                   : "It has not grown so far, or by less than 256 KiB.";
}

static void draw_heap(void *state, struct app *app, struct area area)
{
    struct heap_view *view = state;
    const struct result *result = &view->list.result;
    struct table table = {0};
    table_add_column(&table, draw_share, "share", (struct column_size){6, 6, 1, 0});
    table_add_column(&table, draw_bar, "", (struct column_size){5, 10, 6, 1});
    table_add_column(&table, draw_held, "held", (struct column_size){7, 8, 0, 1});
    if (view->now.event_count)
        table_add_column(&table, draw_change, "change", (struct column_size){7, 8, 1, 1});
    if (result->whole_values.of[VALUE_ALLOCATED_BYTES])
        table_add_column(&table, draw_allocated, "allocated", (struct column_size){10, 11, 4, 1});
    table_add_column(&table, draw_known, "", (struct column_size){16, 16, 0, 0});
    table_add_text(&table, draw_label, SORT_SITE, "function",
                   (struct column_size){23, MAX(app->tables.widest_name, 48), 0, 6});
    if (view->by_line)
        table_add_text(&table, draw_label, SORT_SRCLINE, "line",
                       (struct column_size){16, 32, 1, 3});
    table_add_text(&table, draw_label, SORT_DSO, "object", (struct column_size){9, 20, 5, 1});
    if (grouping_has(&view->query.grouping, SORT_PID))
        table_add_text(&table, draw_label, SORT_PID, "process", (struct column_size){14, 24, 2, 2});
    table_fit(&table, area.width);
    if (area.height > 2 && (!result->whole[0].period || !result->rows.count)) {
        struct pen pen = pen_at(&app->theme, area.top++, area.width);
        area.height--;
        pen_format(&pen, STYLE_STRONG, " %s",
                   result->whole[0].period ? "No row matches the filter."
                                           : explain_emptiness(view, app));
    }
    table_draw(&table, (struct table_rows){view, result->rows.count, &view->list.scroller},
               &app->theme, &app->buttons, area);
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct heap_view *view = state;
    const struct row *row = row_list_current(&view->list);
    if (app->typing) {
        field_draw(&view->list.filter, pen, "filter:");
    } else if (row && row->known_ways & 1U << KNOWN_BY_TOUCH) {
        pen_text(pen, STYLE_WARM, " It wrote to these pages first, and may not own them.");
        if (session_has_open_target(app->session) && grouping_has(&view->query.grouping, SORT_PID))
            pen_text(pen, STYLE_WARM, " t asks the allocator.");
    } else if (function_of(row) != NO_ID) {
        draw_function_status(pen, &app->session->names, function_of(row));
    }
}

static void describe_heap(void *state, struct app *app, struct view_contents *contents)
{
    (void)app;
    contents->query = ((const struct heap_view *)state)->query;
    contents->query.children =
        contents->format->profile.needs_stacks ? CHILDREN_SHOWN : CHILDREN_OFF;
}

static struct zoom zoom_of_process(const struct heap_view *view, const struct row *row)
{
    struct zoom zoom = view->query.selection.zoom;
    if (grouping_has(&view->query.grouping, SORT_PID))
        zoom_narrow(&zoom, profile_of(view), row->sample, SORT_PID);
    return zoom;
}

static KEY_ACTION(open_row)
{
    const struct heap_view *view = state;
    const struct row *row = row_list_current(&view->list);
    if (function_of(row) == NO_ID)
        return;
    app_rank_by(app, view->base.event);
    if (key->code == 'x')
        whole_name_open(app, function_of(row));
    else if (key->code == 'a')
        annotate_open(app, function_of(row), zoom_of_process(view, row));
    else
        callers_open(app, function_of(row), zoom_of_process(view, row));
}

static KEY_ACTION(zoom_in)
{
    struct heap_view *view = state;
    const struct row *row = row_list_current(&view->list);
    if (row)
        app->query.selection.zoom = zoom_of_process(view, row);
    view->list.follows_row = false;
}

static KEY_ACTION(toggle_lines)
{
    struct heap_view *view = state;
    view->by_line ^= true;
    view->list.follows_row = false;
}

static KEY_ACTION(mark_baseline)
{
    const struct heap_view *view = state;
    app_mark_baseline(app, &view->query, key->code == 'b' ? &view->list.result : NULL);
}

static KEY_ACTION(type_filter)
{
    app->typing = true;
}

static KEY_ACTION(clear_or_leave)
{
    struct heap_view *view = state;
    if (view->list.filter.text[0])
        view->list.filter.text[0] = '\0';
    else if (!zoom_equal(&app->query.selection.zoom, &view->first_zoom))
        app->query.selection.zoom = view->first_zoom;
    else
        go_back(state, app, key);
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    app->stale |= app->typing;
    return row_list_key(&((struct heap_view *)state)->list, &app->typing, key);
}

static void destroy_heap(void *state)
{
    struct heap_view *view = state;
    struct app *app = view->base.app;
    event_view_close(&view->base);
    app->query.selection.zoom = view->zoom_before;
    if (view->was_recent && app->time.window == WINDOW_SINCE_START)
        app->time.window = WINDOW_RECENT;
    result_free(&view->list.result);
    baseline_free(&view->now);
    free(view);
}

static bool can_show_heap(const struct app *app)
{
    return event_view_find(app, ROLE_HEAP) != NO_ID || session_can(app->session, CAN_SAMPLE);
}

/* A leak shows best over all the time that there is. */
void heap_open_in(struct app *app, const struct zoom *zoom)
{
    static const struct event_view_kind kind = {
        &heap_view, ROLE_HEAP, "heap", "these samples have no heap: take them with -e heap",
        sizeof(struct heap_view)};
    struct heap_view *view = event_view_open(app, &kind);
    if (!view)
        return;
    view->zoom_before = app->query.selection.zoom;
    view->was_recent = app->time.window == WINDOW_RECENT;
    if (view->was_recent)
        app->time.window = WINDOW_SINCE_START;
    if (zoom)
        app->query.selection.zoom = *zoom;
    view->first_zoom = app->query.selection.zoom;
}

static void open_heap(struct app *app)
{
    heap_open_in(app, NULL);
}

static const struct binding bindings[] = {
    {"\n", 0, open_row, "Enter", "its callers", NULL},
    {"a", 0, open_row, "a", "its source", NULL},
    {"x", 0, open_row, "x", "the whole name", NULL},
    {"s", 0, toggle_lines, "s", "group by line, or by function", NULL},
    {"t", 0, zoom_in, "t", "zoom to the row's process", NULL},
    {"F", 0, event_view_show_flame, "F", "a flame graph of what is held", NULL},
    {"bB", 0, mark_baseline, "b B", "mark a baseline; drop it", NULL},
    {"/", 0, type_filter, "/", "filter by name", NULL},
    {"\033", 0, clear_or_leave, NULL, NULL, NULL},
    {0},
};

static const struct hint hints[] = {
    {"\n", "callers", CODE_ENTER},
    {"a", "annotate", 'a'},
    {"s", "lines", 's'},
    {"F", "flame", 'F'},
    {"[ ]", "time", '['},
    {"/", "filter", '/'},
    {"b", "baseline", 'b'},
    {"o", "hotspots", 'o'},
    {"w", "window", 'w'},
    {"z", "zero", 'z'},
    {"P", "save", 'P'},
    {"?", "help", '?'},
    {"q", "quit", 'q'},
    {0},
};

const struct view_type heap_view = {.name = "Heap",
                                    .key = 'H',
                                    .summary = "who makes it grow",
                                    .can_work = can_show_heap,
                                    .open = open_heap,
                                    .refresh = refresh_heap,
                                    .draw = draw_heap,
                                    .status = draw_status,
                                    .describe = describe_heap,
                                    .destroy = destroy_heap,
                                    .input = take_input,
                                    .bindings = bindings,
                                    .hints = hints};
