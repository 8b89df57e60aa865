/* One function between its callers, above, and its callees, below. The heaviest lie next to it. */
#include "base/text.h"
#include "query/neighbours.h"
#include "ui/views/stacks.h"
#include "ui/views/views.h"
#include "ui/widgets/function_cells.h"
#include "ui/widgets/table.h"

struct callers {
    struct profile *profile;
    uint32_t function;
    struct zoom zoom;
    struct traces traces; /* without their frames */
    struct neighbours neighbours;
    struct scroller scroller;
    int side; /* of the cursor: -1 among the callers, 1 among the callees, 0 on the function */
    uint32_t cursor;
};

static size_t centre_row(const struct callers *view)
{
    return view->neighbours.callers.list.count;
}

static size_t row_count(const struct callers *view)
{
    return centre_row(view) + 1 + view->neighbours.callees.list.count;
}

static const struct neighbour *neighbour_at(const struct callers *view, size_t row)
{
    size_t centre = centre_row(view);
    return row < centre   ? &view->neighbours.callers.list.items[centre - 1 - row]
           : row > centre ? &view->neighbours.callees.list.items[row - centre - 1]
                          : &view->neighbours.centre;
}

static void refresh_callers(void *state, struct app *app)
{
    struct callers *view = state;
    size_t before = view->scroller.cursor;
    stacks_collect(app, &view->zoom, &view->traces);
    neighbours_free(&view->neighbours);
    neighbours_find(&app->session->profile, &view->traces, view->function, &view->neighbours);
    ARRAY_FREE(view->traces.frames);
    view->scroller.cursor = centre_row(view);
    for (size_t row = 0; row < row_count(view); row++)
        if (COMPARE(row, centre_row(view)) == view->side &&
            neighbour_at(view, row)->function == view->cursor)
            view->scroller.cursor = row;
    if (view->scroller.cursor != before)
        view->scroller.centres = true;
}

static const char *relation_at(const struct callers *view, size_t row)
{
    return row < centre_row(view) ? "caller" : row > centre_row(view) ? "callee" : "";
}

enum figure { FIGURE_SHARE, FIGURE_SELF, FIGURE_TOTAL, FIGURE_COUNT };

static uint64_t period_at(const struct callers *view, size_t row, size_t figure)
{
    const struct neighbour *neighbour = neighbour_at(view, row);
    return (uint64_t[]){neighbour->period, neighbour->self_period, neighbour->total_period}[figure];
}

CELL_DRAWER(draw_figure)
{
    const struct callers *view = context;
    draw_percent(pen, column->width, period_at(view, row, column->which), view->traces.whole.period,
                 column->which == FIGURE_SHARE);
}

CELL_DRAWER(draw_bar)
{
    const struct callers *view = context;
    uint64_t period = neighbour_at(view, row)->period;
    pen_bar(pen,
            row == centre_row(view)
                ? STYLE_ACCENT
                : style_for_percent(percent_of(period, view->traces.whole.period)),
            column->width, percent_of(period, view->neighbours.centre.period) / 100);
}

CELL_DRAWER(draw_relation)
{
    pen_cell(pen, STYLE_FAINT, column->width, ALIGN_LEFT, relation_at(context, row));
}

CELL_DRAWER(draw_name)
{
    const struct callers *view = context;
    draw_function_name(pen, view->profile, neighbour_at(view, row)->function, column->width,
                       row == centre_row(view) ? STYLE_KEY : STYLE_PLAIN);
}

CELL_DRAWER(draw_object)
{
    const struct callers *view = context;
    pen_cell(pen, STYLE_FAINT, column->width, ALIGN_LEFT,
             names_object(view->profile->names, neighbour_at(view, row)->function));
}

static void draw_callers(void *state, struct app *app, struct area area)
{
    struct callers *view = state;
    struct table table = {0};
    table_add_column(&table, draw_figure, "share", (struct column_size){6, 6, 1, 0})->which =
        FIGURE_SHARE;
    table_add_text(&table, draw_bar, 0, "of the call", (struct column_size){11, 12, 4, 1});
    table_add_column(&table, draw_figure, "self", (struct column_size){6, 7, 3, 1})->which =
        FIGURE_SELF;
    table_add_column(&table, draw_figure, "total", (struct column_size){6, 7, 3, 1})->which =
        FIGURE_TOTAL;
    table_add_column(&table, draw_relation, "", (struct column_size){6, 6, 2, 0});
    table_add_text(&table, draw_name, 0, "function",
                   (struct column_size){18, MAX(app->tables.widest_name, 48), 0, 5});
    table_add_text(&table, draw_object, 0, "object", (struct column_size){10, 32, 5, 2});
    table_fit(&table, area.width);
    table_draw(&table, (struct table_rows){view, row_count(view), &view->scroller}, &app->theme,
               &app->buttons, stacks_explain_absence(app, &view->traces, area));
}

/* The rows as they are; or, for a format of stacks, those that go through the function. */
static void describe_callers(void *state, struct app *app, struct view_contents *contents)
{
    static const char *const columns[] = {"share_pct", "self_pct", "total_pct",
                                          "relation",  "dso",      "symbol"};
    const struct callers *view = state;
    struct names *names = view->profile->names;
    struct plain_table *table = &contents->table;
    contents->query.selection.zoom = view->zoom;
    contents->query.search = NULL;
    contents->of_stacks = true;
    contents->stacks.through = view->function + 1;
    text_format(table->title, sizeof table->title, "%s, %s: the callers and callees of %s",
                app->session->target.label, view->profile->events.items[app->ranked_event].name,
                names_symbol(names, view->function));
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        plain_table_add_column(table, columns[i]);
    for (size_t row = 0; row < row_count(view); row++) {
        uint32_t function = neighbour_at(view, row)->function;
        for (size_t figure = 0; figure < FIGURE_COUNT; figure++)
            plain_table_add_number(
                table, percent_of(period_at(view, row, figure), view->traces.whole.period));
        plain_table_add_text(table, relation_at(view, row));
        plain_table_add_text(table, names_object(names, function));
        char symbol[4096];
        text_format(symbol, sizeof symbol, "%s%s", names_symbol(names, function),
                    names->functions.items[function].inlined ? " (inlined)" : "");
        plain_table_add_text(table, symbol);
    }
}

static uint32_t function_at_cursor(const struct callers *view)
{
    return neighbour_at(view, view->scroller.cursor)->function;
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    draw_function_status(pen, app->session->profile.names, function_at_cursor(state));
}

static void highlight_callers(void *state, struct app *app, struct series_request *request)
{
    (void)app;
    request->selection.zoom = ((const struct callers *)state)->zoom;
    request->part_function = function_at_cursor(state) + 1;
}

static KEY_ACTION(walk_there)
{
    const struct callers *view = state;
    if (function_at_cursor(view) != view->function)
        callers_open(app, function_at_cursor(view), view->zoom);
}

static KEY_ACTION(annotate_row)
{
    annotate_open(app, function_at_cursor(state), ((const struct callers *)state)->zoom);
}

static KEY_ACTION(measure_row)
{
    calls_measure(app, function_at_cursor(state));
}

static KEY_ACTION(name_row)
{
    whole_name_open(app, function_at_cursor(state));
}

static KEY_ACTION(show_threads)
{
    const struct callers *view = state;
    struct zoom zoom = view->zoom;
    zoom_set(&zoom, SORT_SYMBOL, view->function);
    hotspots_narrow(app, zoom, names_symbol(view->profile->names, view->function));
    app->query.grouping = (struct grouping){{SORT_TID}, 1};
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct callers *view = state;
    (void)app;
    if (!scroller_key(&view->scroller, key, row_count(view)))
        return false;
    view->side = COMPARE(view->scroller.cursor, centre_row(view));
    view->cursor = function_at_cursor(view);
    return true;
}

static void destroy_callers(void *state)
{
    struct callers *view = state;
    traces_free(&view->traces);
    neighbours_free(&view->neighbours);
    free(view);
}

static const struct binding bindings[] = {
    {"\n", 0, walk_there, "Enter", "the row's callers and callees", NULL},
    {"a", 0, annotate_row, "a", "source, then machine code", NULL},
    {"u", 0, measure_row, "u", "measure its calls, or stop", NULL},
    {"x", 0, name_row, "x", "the whole name", NULL},
    {"t", 0, show_threads, "t", "the threads that run it", NULL},
    {0},
};

static const struct hint hints[] = {
    {"\n", "walk there", CODE_ENTER},
    {"a", "annotate", 'a'},
    {"u", "calls", 'u'},
    {"^", "peak", '^'},
    {"1-9", "event", '\t'},
    {"t", "threads", 't'},
    {"F", "flame", 'F'},
    {"x", "whole name", 'x'},
    {"Esc", "back", CODE_ESCAPE},
    {"?", "help", '?'},
    {"q", "quit", 'q'},
    {0},
};

static const struct view_type callers_view = {.name = "Callers",
                                              .needs_stacks = true,
                                              .refresh = refresh_callers,
                                              .draw = draw_callers,
                                              .status = draw_status,
                                              .highlight = highlight_callers,
                                              .describe = describe_callers,
                                              .destroy = destroy_callers,
                                              .input = take_input,
                                              .bindings = bindings,
                                              .hints = hints};

void callers_open(struct app *app, uint32_t function, struct zoom zoom)
{
    if (app_awaits_name(app, function))
        return;
    struct callers *view = memory_zeroed(1, sizeof *view);
    view->profile = &app->session->profile;
    view->function = function;
    view->zoom = zoom_of_tasks(&zoom);
    names_pin(view->profile->names, PIN_FUNCTION, function);
    app_push(app, &callers_view, view);
}
