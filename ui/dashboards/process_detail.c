/* One process: its counters over the last minute, its threads and its top functions. */
#include "stat/vitals.h"
#include "ui/bindings.h"
#include "ui/dashboards/chart.h"
#include "ui/dashboards/dashboard.h"
#include "ui/dashboards/dashboard_table.h"
#include "ui/views/hotspot_table.h"
#include "ui/views/views.h"

enum { FEWEST_ROWS_FOR_CHARTS = 11, FEWEST_FUNCTION_ROWS = 4 };

struct detail {
    struct dashboard *dashboard; /* below this view */
    struct account *process;
    struct count_table whole, threads;
    struct scroller scroller;
    struct query query;
    struct result functions;
    uint32_t serial; /* of the process in the profile; 0 while it has no sample */
};

static uint32_t find_serial(const struct profile *profile, pid_t pid)
{
    uint32_t latest = 0;
    ARRAY_EACH(task, profile->store.tasks) {
        if (task->key.pid == pid)
            latest = MAX(latest, task->key.process_serial);
    }
    return latest;
}

static double rank_by_time(const void *context, const struct count_row *row)
{
    (void)context;
    return row->tallies[SLOT_CLOCK].scaled;
}

/* No process has the serial 0. */
static struct zoom zoom_of(const struct detail *view)
{
    struct zoom zoom = {0};
    zoom_set(&zoom, SORT_PID, view->serial);
    return zoom;
}

static void refresh_detail(void *state, struct app *app)
{
    struct detail *view = state;
    struct count_table_query query = {.layout = LAYOUT_PROCESSES,
                                      .since_start = app->time.window == WINDOW_SINCE_START,
                                      .process = view->process,
                                      .rank = rank_by_time};
    count_table_build(&view->whole, &view->dashboard->live, &query);
    query.layout = LAYOUT_THREADS;
    count_table_build(&view->threads, &view->dashboard->live, &query);

    if (!view->serial)
        view->serial = find_serial(&app->session->profile, view->process->id.pid);
    view->query = app->query;
    view->query.selection.zoom = zoom_of(view);
    view->query.grouping = (struct grouping){{SORT_DSO, SORT_SYMBOL}, 2};
    view->query.search = NULL;
    for (size_t i = 0; i < app->query.event_count; i++) {
        if (app->session->profile.events.items[app->query.events[i]].lent) {
            /* Its column would be empty, which reads as "none". */
            view->query.events[0] = app->ranked_event;
            view->query.event_count = 1;
            view->query.ranked = 0;
        }
    }
    result_free(&view->functions);
    query_run(&app->session->profile, &view->query, &view->functions);
}

static void draw_identity(const struct detail *view, struct pen pen)
{
    const struct account *process = view->process;
    const char *dot = pen.theme->glyphs->dot;
    size_t threads = view->whole.threads;
    char arguments[1024];
    vitals_command_rest(process, arguments, sizeof arguments);
    pen_format(&pen, STYLE_KEY, " %s", process->id.comm);
    pen_format(&pen, STYLE_PLAIN, "  pid %d %s ", process->id.pid, dot);
    if (threads)
        pen_format(&pen, STYLE_PLAIN, "%zu thread%s", threads, threads == 1 ? "" : "s");
    else
        pen_text(&pen, STYLE_ALARM_BADGE, " exited ");
    if (process->parent)
        pen_format(&pen, STYLE_PLAIN, " %s child of %s", dot, process->parent->id.comm);
    if (arguments[0])
        pen_format(&pen, STYLE_FAINT, " %s %s", dot, arguments + strspn(arguments, ": "));
}

static struct area cut_from_top(struct area *area, int height)
{
    struct area cut = {area->top, MIN(height, area->height), area->width};
    area->top += cut.height;
    area->height -= cut.height;
    return cut;
}

static void draw_functions(struct detail *view, struct app *app, struct area area)
{
    struct scroller scroller = {.passive = true};
    if (area.height < 2)
        return;
    hotspot_table_draw(app, &view->query, &view->functions, &scroller, area);
    if (!view->functions.rows.count) {
        struct pen pen = pen_at(&app->theme, area.top + 1, area.width);
        pen_format(&pen, STYLE_FAINT, " No %s samples of this process just now.",
                   app->session->profile.events.items[app->ranked_event].name);
    }
}

static void draw_detail(void *state, struct app *app, struct area area)
{
    struct detail *view = state;
    const struct figures *figures = &view->dashboard->figures;
    view->process->wanted = true;
    draw_identity(view, pen_at(&app->theme, cut_from_top(&area, 1).top, area.width));
    if (area.height >= FEWEST_ROWS_FOR_CHARTS && view->whole.rows.count)
        charts_draw(&app->theme, cut_from_top(&area, area.height / 2), figures, 0, &view->whole, 0,
                    "");
    int most = MAX(MIN(area.height / 2, area.height - FEWEST_FUNCTION_ROWS), 2);
    int wanted = (int)view->threads.rows.count + 1;
    view->scroller.passive = wanted <= most;
    dashboard_table_draw(app, &view->threads, figures, 0, &view->scroller,
                         cut_from_top(&area, MIN(wanted, most)));
    cut_from_top(&area, area.height > 2 * FEWEST_FUNCTION_ROWS);
    draw_functions(view, app, area);
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct detail *view = state;
    struct live_counts *live = &view->dashboard->live;
    const char *dot = app->theme.glyphs->dot;
    double span_s = HISTORY_TICKS * (double)app->session->profile.refresh_ns / 1e9;
    pen_format(pen, STYLE_FAINT, " charts of the last %.0f s", span_s);
    dashboard_draw_share(&view->whole, pen);
    pen_format(pen, STYLE_FAINT, " %s in %s", dot,
               pool_string(&live->cgroups, live_counts_cgroup(live, view->process)));
}

static KEY_ACTION(show_hotspots)
{
    const struct detail *view = state;
    char label[64];
    text_format(label, sizeof label, "%s (pid %d)", view->process->id.comm, view->process->id.pid);
    if (view->serial)
        hotspots_narrow(app, zoom_of(view), label);
    else
        app_say(app, "%s has no samples yet", label);
}

/* One that has no samples yet cannot be zoomed to; its first faults will give it a row. */
void process_heap_open(struct app *app, const struct account *process)
{
    struct zoom zoom = {0};
    uint32_t serial = find_serial(&app->session->profile, process->id.pid);
    if (serial)
        zoom_set(&zoom, SORT_PID, serial);
    heap_open_in(app, &zoom);
}

static KEY_ACTION(show_heap)
{
    process_heap_open(app, ((const struct detail *)state)->process);
}

static KEY_ACTION(zero_detail)
{
    dashboard_zero(((const struct detail *)state)->dashboard, app, key);
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct detail *view = state;
    (void)app;
    return scroller_key(&view->scroller, key, view->threads.rows.count);
}

static void describe_detail(void *state, struct app *app, struct view_contents *contents)
{
    struct detail *view = state;
    dashboard_need_counts(view->dashboard);
    refresh_detail(view, app);
    contents->counts = &view->threads;
}

static void destroy_detail(void *state)
{
    struct detail *view = state;
    view->dashboard->live.pinned = NULL;
    count_table_free(&view->whole);
    count_table_free(&view->threads);
    result_free(&view->functions);
    free(view);
}

static const struct binding bindings[] = {
    {"\n", 0, show_hotspots, "Enter", "its hotspots", NULL},
    {"H", 0, show_heap, NULL, NULL, NULL},
    {"p", 0, go_back, NULL, NULL, NULL},
    {"z", 0, zero_detail, NULL, NULL, NULL},
    {0},
};

static const struct hint hints[] = {
    {"\n", "its hotspots", CODE_ENTER},
    {"H", "its heap", 'H'},
    {"1-9", "event", '\t'},
    {"w", "window", 'w'},
    {"f", "freeze", 'f'},
    {"Esc", "back", CODE_ESCAPE},
    {"?", "help", '?'},
    {"q", "quit", 'q'},
    {0},
};

static const struct view_type detail_view = {.name = "One process",
                                             .subject = SUBJECT_COUNTS,
                                             .hides_strip = true,
                                             .refresh = refresh_detail,
                                             .draw = draw_detail,
                                             .status = draw_status,
                                             .describe = describe_detail,
                                             .destroy = destroy_detail,
                                             .input = take_input,
                                             .bindings = bindings,
                                             .hints = hints};

void process_detail_open(struct app *app, struct dashboard *dashboard, struct account *process)
{
    struct detail *view = memory_zeroed(1, sizeof *view);
    view->dashboard = dashboard;
    view->process = process;
    dashboard->live.pinned = process;
    app_push(app, &detail_view, view);
}
