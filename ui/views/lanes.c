/* The Lanes view: when each thread or CPU ran, in the columns of the strip, and how many ran. */
#include "query/lanes.h"

#include <math.h>

#include "ui/strip.h"
#include "ui/views/views.h"

enum { NAME_WIDTH = 20, FIGURE_WIDTH = 5, MARGIN = NAME_WIDTH + FIGURE_WIDTH + 3 };

struct lanes_view {
    struct app *app;
    bool by_cpu;
    uint32_t event; /* NO_ID if none can tell */
    struct lanes lanes;
    struct time_axis axis; /* that they were found for; it has no columns when they are stale */
    struct scroller scroller;
    bool follows_lane;
    uint32_t cursor;
};

static const struct lane *current_lane(const struct lanes_view *view)
{
    size_t cursor = view->scroller.cursor;
    return cursor < view->lanes.shown.count ? view->lanes.shown.items[cursor] : NULL;
}

static enum lane_kind kind_of(const struct lanes_view *view)
{
    return !view->by_cpu                     ? LANES_OF_THREADS
           : view->app->session->details.cpu ? LANES_OF_CPUS
                                             : LANES_OF_CPU_TOTALS;
}

static void find_lanes(struct lanes_view *view, struct time_axis axis)
{
    struct app *app = view->app;
    struct profile *profile = &app->session->profile;
    enum event_role role = profile->events.items[app->ranked_event].role;
    struct lanes_request request = {
        .selection = app->query.selection, .axis = axis, .kind = kind_of(view)};
    view->event = request.kind != LANES_OF_CPU_TOTALS || role == ROLE_CLOCK || role == ROLE_CYCLES
                      ? app->ranked_event
                      : profile_busy_event(profile);
    view->axis = axis;
    lanes_free(&view->lanes);
    if (view->event == NO_ID || !axis.count)
        return;
    request.event = (uint16_t)view->event;
    request.selection.zoom.hide_idle = true;
    lanes_find(profile, &request, &view->lanes);
    for (size_t i = 0; view->follows_lane && i < view->lanes.shown.count; i++)
        if (view->lanes.shown.items[i]->key == view->cursor)
            view->scroller.cursor = i;
}

static void refresh_lanes(void *state, struct app *app)
{
    find_lanes(state, app->strip.axis);
}

/* The caller frees it. */
static char *lane_name(const struct lanes_view *view, const struct lane *lane)
{
    char name[32];
    text_format(name, sizeof name, "cpu %u", lane->key);
    return view->by_cpu
               ? memory_copy_string(name)
               : caption_text(sample_caption(&view->app->session->profile,
                                             (struct row_sample){.task = lane->task}, SORT_TID));
}

static double selected_rate(const struct lanes_view *view, const struct lane *lane)
{
    return app_seconds(view->app, view->event) > 0
               ? (double)lane->selected_period / app_seconds(view->app, view->event)
               : 0;
}

static struct rate_unit unit_of(const struct lanes_view *view)
{
    return app_rate_unit(view->app, (uint16_t)view->event);
}

/* A lane is full when its thread or CPU is always busy. Other events are scaled to the highest. */
static double full_rate(const struct lanes_view *view)
{
    double highest = 0;
    if (unit_of(view).kind != RATE_OF_EVENTS)
        return 1 / unit_of(view).scale;
    for (size_t i = 0; i < view->lanes.shown.count * view->lanes.columns; i++)
        highest = fmax(highest, (double)view->lanes.rates[i]);
    return highest;
}

static void draw_lane(const struct lanes_view *view, size_t position, double full, struct pen pen)
{
    enum { HIGHEST = 6 }; /* eighths, so that the lanes stay apart */
    const struct app *app = view->app;
    const struct lane *lane = view->lanes.shown.items[position];
    const float *rates = lanes_row(&view->lanes, position);
    struct column_span chosen = app->time.window == WINDOW_RANGE
                                    ? axis_columns(view->axis, app->query.selection.range)
                                    : (struct column_span){0};
    AUTO_FREE char *name = lane_name(view, lane);
    bool on_cursor = pen.on_cursor;
    int end = pen.end;
    pen.end = app->strip.left;
    pen_cell(&pen, STYLE_PLAIN, MAX(pen.end - FIGURE_WIDTH - 3, 1), ALIGN_LEFT, name);
    pen_cell(&pen, STYLE_PLAIN, FIGURE_WIDTH, ALIGN_RIGHT,
             lane->selected_period ? rate_number(unit_of(view), selected_rate(view, lane)).text
                                   : "");
    pen.x = pen.end;
    pen.end = end;
    for (size_t i = 0; i < view->axis.count; i++) {
        double share = fmin((double)rates[i] / full, 1);
        pen.on_cursor = on_cursor || (i >= chosen.first && i < chosen.end);
        pen_glyph(&pen,
                  on_cursor       ? STYLE_PLOT_PART
                  : share >= 0.75 ? STYLE_COOL
                                  : STYLE_PLOT,
                  strip_glyph(pen.theme, rates[i] > 0 ? MAX((int)lround(share * HIGHEST), 1) : 0),
                  1);
    }
}

/* A number where it changes, and a line for as long as it holds. Dots stand for less than a half.
 */
static void draw_running(const struct lanes_view *view, struct pen pen)
{
    const float *rates = lanes_row(&view->lanes, view->lanes.shown.count);
    struct rate_unit unit = unit_of(view);
    int left = view->app->strip.left;
    long shown = 0;
    pen.x = 1;
    pen_cell(&pen, STYLE_HEADING, MAX(left - FIGURE_WIDTH - 3, 1), ALIGN_LEFT,
             unit.kind == RATE_OF_CPUS      ? view->by_cpu ? "CPUs busy" : "threads running"
             : unit.kind == RATE_OF_THREADS ? "threads waiting"
             : view->by_cpu                 ? "cpu"
                                            : "thread");
    pen_cell(&pen, STYLE_HEADING, FIGURE_WIDTH, ALIGN_RIGHT,
             unit.kind == RATE_OF_CPUS      ? "CPUs"
             : unit.kind == RATE_OF_THREADS ? "share"
                                            : "/sec");
    for (size_t i = 0; unit.kind != RATE_OF_EVENTS && i < view->axis.count; i++) {
        long running = lround((double)rates[i] * unit.scale);
        struct pen cell = pen;
        cell.x = left + (int)i;
        /* Two numbers side by side would read as one. */
        if (running && running != shown && (cell.x > pen.x || !i)) {
            pen_format(&cell, STYLE_STRONG, "%ld", running);
            pen.x = cell.x;
            shown = running;
        } else if (running && cell.x >= pen.x) {
            pen_text(&cell, STYLE_FAINT, pen.theme->glyphs->line);
        } else if (rates[i] > 0 && cell.x >= pen.x) {
            pen_text(&cell, STYLE_FAINT, pen.theme->glyphs->track);
        }
        shown = running ? shown : 0;
    }
}

static const char *why_empty(const struct lanes_view *view)
{
    const struct profile *profile = &view->app->session->profile;
    if (!timeline_is_kept(&profile->timeline))
        return "These samples have no times.";
    if (view->event == NO_ID)
        return "The lanes of the CPUs need cpu-clock or cycles.";
    return view->by_cpu && profile->is_recorded && profile->events.items[view->event].total.samples
               ? "These samples do not tell their CPU: record with --sample-cpu."
               : "Nothing ran in this time.";
}

static void draw_lanes(void *state, struct app *app, struct area area)
{
    struct lanes_view *view = state;
    if (memcmp(&view->axis, &app->strip.axis, sizeof view->axis) != 0)
        find_lanes(view, app->strip.axis);
    struct pen pen = pen_at(&app->theme, area.top, area.width);
    if (area.height < 1)
        return;
    if (!view->lanes.shown.count) {
        pen_format(&pen, STYLE_STRONG, " %s", why_empty(view));
        return;
    }
    draw_running(view, pen);
    double full = full_rate(view);
    size_t end =
        scroller_fit(&view->scroller, (struct area){area.top + 1, area.height - 1, area.width},
                     view->lanes.shown.count);
    for (size_t row = view->scroller.first; row < end; row++)
        draw_lane(view, row, full, scroller_pen(&view->scroller, &app->theme, row));
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct lanes_view *view = state;
    size_t count = view->lanes.all.count;
    if (!count)
        return;
    pen_format(pen, STYLE_FAINT, " %s of %s %s%s, in columns of %s",
               app->session->profile.events.items[view->event].name, text_grouped(count).text,
               view->by_cpu ? "CPU" : "thread", count == 1 ? "" : "s",
               text_duration(view->axis.column_ns).text);
    const struct zoom *zoom = &app->query.selection.zoom;
    if (zoom->key_count || zoom->kernel_only)
        pen_text(pen, STYLE_WARM,
                 kind_of(view) == LANES_OF_CPU_TOTALS ? "; whatever the zoom" : "; in the zoom");
    if (count > view->lanes.shown.count)
        pen_format(pen, STYLE_FAINT, "; the busiest %d have lanes", MOST_LANES);
}

static void highlight_lane(void *state, struct app *app, struct series_request *request)
{
    const struct lanes_view *view = state;
    const struct lane *lane = current_lane(view);
    (void)app;
    if (lane && kind_of(view) != LANES_OF_CPU_TOTALS)
        zoom_set(&request->part, view->by_cpu ? SORT_CPU : SORT_TID, lane->key);
}

static void describe_lanes(void *state, struct app *app, struct view_contents *contents)
{
    const struct lanes_view *view = state;
    struct plain_table *table = &contents->table;
    contents->query.search = NULL;
    if (!view->lanes.shown.count)
        return;
    text_format(table->title, sizeof table->title, "%s, %s: %.2f s", app->session->target.label,
                app->session->profile.events.items[view->event].name,
                app_seconds(app, view->event));
    plain_table_add_column(table, unit_of(view).kind == RATE_OF_EVENTS ? "per_second" : "busy");
    plain_table_add_column(table, view->by_cpu ? "cpu" : "thread");
    ARRAY_EACH(lane, view->lanes.shown) {
        AUTO_FREE char *name = lane_name(view, *lane);
        plain_table_add_number(table, selected_rate(view, *lane) * unit_of(view).scale);
        plain_table_add_text(table, name);
    }
}

static KEY_ACTION(show_hotspots)
{
    const struct lanes_view *view = state;
    const struct lane *lane = current_lane(view);
    struct zoom zoom = {0};
    if (!lane)
        return;
    AUTO_FREE char *name = lane_name(view, lane);
    if (kind_of(view) == LANES_OF_CPU_TOTALS) {
        app_say(app, "samples are not kept by CPU; for those of this one, start with -C %u",
                lane->key);
        return;
    }
    if (view->by_cpu)
        zoom_set(&zoom, SORT_CPU, lane->key);
    else
        zoom_narrow(&zoom, &app->session->profile, (struct row_sample){.task = lane->task},
                    SORT_TID);
    hotspots_narrow(app, zoom, name);
}

static bool refuses(const void *state, int code)
{
    return code == CODE_ENTER && kind_of(state) == LANES_OF_CPU_TOTALS;
}

static KEY_ACTION(switch_kind)
{
    struct lanes_view *view = state;
    view->by_cpu = !view->by_cpu;
    view->follows_lane = false;
    view->scroller.cursor = 0;
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct lanes_view *view = state;
    (void)app;
    if (!scroller_key(&view->scroller, key, view->lanes.shown.count))
        return false;
    view->follows_lane = current_lane(view) != NULL;
    view->cursor = view->follows_lane ? current_lane(view)->key : 0;
    return true;
}

static void destroy_lanes(void *state)
{
    struct lanes_view *view = state;
    view->app->tab = &hotspots_view;
    lanes_free(&view->lanes);
    free(view);
}

static void open_with(struct app *app, const struct view_type *tab, bool by_cpu)
{
    struct lanes_view *view = memory_zeroed(1, sizeof *view);
    *view = (struct lanes_view){.app = app, .by_cpu = by_cpu};
    app_pop_to_hotspots(app);
    app->tab = tab;
    app_push(app, &lanes_view, view);
}

static void open_lanes(struct app *app)
{
    open_with(app, &lanes_view, false);
}

void lanes_open_cpus(struct app *app, const struct view_type *tab)
{
    open_with(app, tab, true);
}

static const struct binding bindings[] = {
    {"\n", 0, show_hotspots, "Enter", "the lane's hotspots", NULL},
    {"v", 0, switch_kind, "v", "threads or CPUs", NULL},
    {0},
};

static const struct hint hints[] = {
    {"\n", "hotspots", CODE_ENTER},
    {"v", "threads, CPUs", 'v'},
    {"^", "peak", '^'},
    {"[ ]", "time", '['},
    {"{ }", "width", '{'},
    {"1-9", "event", '\t'},
    {"P", "save", 'P'},
    {"Esc", "back", CODE_ESCAPE},
    {"?", "help", '?'},
    {"q", "quit", 'q'},
    {0},
};

const struct view_type lanes_view = {.name = "Lanes",
                                     .key = 'L',
                                     .summary = "each thread over time",
                                     .open = open_lanes,
                                     .strip_margin = MARGIN,
                                     .refresh = refresh_lanes,
                                     .draw = draw_lanes,
                                     .status = draw_status,
                                     .highlight = highlight_lane,
                                     .describe = describe_lanes,
                                     .destroy = destroy_lanes,
                                     .input = take_input,
                                     .refuses = refuses,
                                     .bindings = bindings,
                                     .hints = hints};
