/* One function between its callers, above, and its callees, below. The heaviest lie next to it. */
#include "base/text.h"
#include "query/neighbours.h"
#include "ui/views/stacks.h"
#include "ui/views/views.h"
#include "ui/widgets/function_cells.h"

enum part {
    PART_SHARE,
    PART_BAR,
    PART_SELF,
    PART_TOTAL,
    PART_RELATION,
    PART_NAME,
    PART_OBJECT,
    PART_COUNT
};

struct callers {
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

static void draw_row(const struct callers *view, struct app *app, const struct column *columns,
                     size_t row)
{
    struct profile *profile = &app->session->profile;
    const struct neighbour *neighbour = neighbour_at(view, row);
    struct pen pen = scroller_pen(&view->scroller, &app->theme, row);
    int side = COMPARE(row, centre_row(view));
    uint64_t whole = view->traces.whole.period;
    const uint64_t periods[] = {[PART_SHARE] = neighbour->period,
                                [PART_SELF] = neighbour->self_period,
                                [PART_TOTAL] = neighbour->total_period};
    for (enum part part = 0; part < PART_COUNT; part++) {
        int width = columns[part].width;
        if (!width)
            continue;
        if (part == PART_BAR)
            pen_bar(&pen,
                    side ? style_for_percent(percent_of(neighbour->period, whole)) : STYLE_ACCENT,
                    width, percent_of(neighbour->period, view->neighbours.centre.period) / 100);
        else if (part == PART_RELATION)
            pen_cell(&pen, STYLE_FAINT, width, ALIGN_LEFT,
                     side < 0 ? "caller"
                     : side   ? "callee"
                              : "");
        else if (part == PART_NAME)
            draw_function_name(&pen, profile, neighbour->function, width,
                               side ? STYLE_PLAIN : STYLE_KEY);
        else if (part == PART_OBJECT)
            pen_cell(&pen, STYLE_FAINT, width, ALIGN_LEFT,
                     names_object(&profile->names, neighbour->function));
        else
            draw_percent(&pen, width, periods[part], whole, part == PART_SHARE);
    }
}

static void draw_callers(void *state, struct app *app, struct area area)
{
    static const char *const titles[PART_COUNT] = {"share", "of the call", "self",  "total",
                                                   "",      "function",    "object"};
    struct callers *view = state;
    struct column columns[PART_COUNT] = {{6, 6, 1, 0, 0},  {11, 24, 4, 1, 0}, {6, 7, 3, 1, 0},
                                         {6, 7, 3, 1, 0},  {6, 6, 2, 0, 0},   {18, 90, 0, 5, 0},
                                         {10, 32, 5, 2, 0}};
    columns_fit(columns, PART_COUNT, area.width - 1);
    area = stacks_explain_absence(app, &view->traces, area);
    if (area.height > 1) {
        struct pen pen = pen_at(&app->theme, area.top++, area.width);
        area.height--;
        pen_fill(&pen, STYLE_HEADING, area.width);
        pen.x = 1;
        for (enum part part = 0; part < PART_COUNT; part++)
            if (columns[part].width)
                pen_cell(&pen, STYLE_HEADING, columns[part].width,
                         part == PART_BAR || part > PART_TOTAL ? ALIGN_LEFT : ALIGN_RIGHT,
                         titles[part]);
    }

    size_t end = scroller_fit(&view->scroller, area, row_count(view));
    for (size_t row = view->scroller.first; row < end; row++)
        draw_row(view, app, columns, row);
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct callers *view = state;
    draw_function_status(pen, app, neighbour_at(view, view->scroller.cursor)->function);
}

static void show_threads(struct callers *view, struct app *app)
{
    struct zoom zoom = view->zoom;
    zoom.function = view->function + 1;
    hotspots_narrow(app, zoom, names_symbol(&app->session->profile.names, view->function));
    app->query.grouping = (struct grouping){{SORT_TID}, 1};
}

static bool take_key(void *state, struct app *app, const struct key *key)
{
    struct callers *view = state;
    if (scroller_key(&view->scroller, key, row_count(view))) {
        view->side = COMPARE(view->scroller.cursor, centre_row(view));
        view->cursor = neighbour_at(view, view->scroller.cursor)->function;
        return true;
    }
    uint32_t function = neighbour_at(view, view->scroller.cursor)->function;
    if (key->action == ACTION_ENTER && function != view->function)
        callers_open(app, function, view->zoom);
    else if (key->action == ACTION_ZOOM_THREAD)
        show_threads(view, app);
    else
        return key->action == ACTION_ENTER || app_act_on_function(app, key, function, view->zoom);
    return true;
}

static void destroy_callers(void *state)
{
    struct callers *view = state;
    traces_free(&view->traces);
    neighbours_free(&view->neighbours);
    free(view);
}

void callers_open(struct app *app, uint32_t function, struct zoom zoom)
{
    static const struct hint hints[] = {
        {"\n", "walk there", ACTION_ENTER},  {"a", "annotate", ACTION_ANNOTATE},
        {"1-9", "event", ACTION_NEXT_EVENT}, {"t", "threads", ACTION_ZOOM_THREAD},
        {"F", "flame", ACTION_FLAME},        {"x", "whole name", ACTION_WHOLE_NAME},
        {"Esc", "back", ACTION_BACK},        {"?", "help", ACTION_HELP},
        {"q", "quit", ACTION_QUIT},          {NULL, NULL, ACTION_NONE}};
    static const struct view_type type = {refresh_callers, draw_callers, draw_status, take_key,
                                          destroy_callers, hints,        NULL};
    struct callers *view = memory_zeroed(1, sizeof *view);
    view->function = function;
    view->zoom = zoom_of_tasks(&zoom);
    stacks_require(app);
    app_push(app, &type, view);
}
