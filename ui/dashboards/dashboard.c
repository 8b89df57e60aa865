#include "ui/dashboards/dashboard.h"

#include "base/clock.h"
#include "metric/planning.h"
#include "ui/bindings.h"
#include "ui/dashboards/dashboard_table.h"
#include "ui/views/views.h"

#define FIRST_TICK_NS (200 * NS_PER_MS)

static const char *const layout_names[LAYOUT_COUNT] = {"list", "tree",  "threads", "cgroups",
                                                       "cpus", "cores", "sockets"};

static enum count_table_layout first_layout(const struct dashboard *view)
{
    return view->live.request.by_cpu ? LAYOUT_CPUS : LAYOUT_PROCESSES;
}

static int layout_count(const struct dashboard *view)
{
    return view->live.request.by_cpu ? LAYOUT_COUNT - LAYOUT_CPUS : LAYOUT_CPUS;
}

/* The early tick fills the screen at once; the others come with the profile's refreshes. */
static void await_first_tick(struct app *app)
{
    app->tick_due_ns = clock_now_ns() + MIN(FIRST_TICK_NS, app->session->profile.refresh_ns);
}

static bool plan_topdown(struct catalog *catalog, bool by_cpu, struct plan *plan, bool *whole_cores,
                         struct error *error)
{
    CLEANUP(machine_free) struct machine machine;
    struct event_source source = {catalog, &machine};
    machine_load(&machine, "/sys");
    if (!plan_add_metrics(plan, source, NULL, "cpus_utilized,topdown", true, error))
        return false;
    if (plan->events.count == 1)
        return fail(error, 0, "this CPU shows no events for top-down");
    size_t level_1_count = plan->events.count;
    if (!plan_add_metrics(plan, source, NULL, "topdown2", true, error))
        return false;
    if (plan->events.count > LIVE_EVENTS) /* as on a hybrid CPU, which has two sets for level 1 */
        plan->events.count = level_1_count;
    *whole_cores = plan_needs_whole_cores(plan, source);
    return by_cpu || !*whole_cores ||
           fail(error, 0,
                "with SMT on, this CPU counts slots for whole cores only: press c, then M");
}

static bool can_show_topdown(struct catalog *catalog, bool by_cpu)
{
    CLEANUP(plan_free) struct plan plan = {0};
    struct error error;
    bool whole_cores;
    return plan_topdown(catalog, by_cpu, &plan, &whole_cores, &error);
}

static bool start_counting(struct dashboard *view, bool by_cpu, struct error *error)
{
    struct app *app = view->app;
    struct session *session = app->session;
    /* Where sampling does without BPF, so does this. */
    struct live_counts_request request = {
        .target = &session->target,
        .catalog = &session->catalog,
        .notes = &view->notes,
        .memory_bytes = session->names.sources.budget.counting_bytes,
        .without_bpf = app->options->sampling->without_bpf || session_lacks_bpf(session),
        .by_cpu = by_cpu};
    CLEANUP(plan_free) struct plan topdown = {0};
    request.instead = view->choices->topdown ? &topdown : NULL;
    if ((request.instead &&
         !plan_topdown(&session->catalog, by_cpu, &topdown, &view->whole_cores, error)) ||
        !live_counts_prepare(&view->live, &request, error))
        return false;
    if (view->whole_cores)
        notes_set(&view->notes, "smt", "with SMT on, this CPU counts slots for whole cores only");
    plan_join_metrics(&view->live.plan, NULL);
    plan_fit_groups(&view->live.plan);
    figures_bind(&view->figures, &view->live, &app->options->config->metrics);
    session_lend_counters(app->session, app->ranked_event);
    return live_counts_start(&view->live, error);
}

/* Another machine may have more counters, so these are no error. */
static void note_unknown_columns(struct dashboard *view)
{
    char known[sizeof view->choices->columns];
    AUTO_FREE char *chosen = memory_copy_string(view->choices->columns);
    dashboard_table_list_columns(&view->figures, known, sizeof known);
    for (char *rest = chosen, *title; (title = strsep(&rest, ","));)
        if (*title && !text_list_has(known, title))
            notes_set(&view->notes, "columns",
                      "there is no column '%s' here; V lists those that there are", title);
}

bool dashboard_open(struct app *app, const struct view_type *type, bool by_cpu)
{
    struct dashboard *view = memory_zeroed(1, sizeof *view);
    struct error error;
    app_pop_to_hotspots(app);
    view->app = app;
    view->choices = &app->dashboards.choices[by_cpu];
    if (!start_counting(view, by_cpu, &error)) {
        dashboard_destroy(view);
        app_complain(app, &error);
        return false;
    }
    if (!view->choices->made) {
        enum { MOST_CPUS_IN_ORDER = 16 };
        bool in_order = by_cpu && view->live.cpus.count <= MOST_CPUS_IN_ORDER;
        *view->choices = (struct dashboard_choices){
            .made = true,
            .layout = first_layout(view),
            .sorted = in_order ? -1 : 0,
            .offers_topdown = can_show_topdown(&app->session->catalog, by_cpu)};
        if (!by_cpu && app->options->config->process_columns)
            text_copy(view->choices->columns, sizeof view->choices->columns,
                      app->options->config->process_columns);
    }
    if (!by_cpu && !view->choices->topdown)
        note_unknown_columns(view);
    view->choices->sorted = MIN(view->choices->sorted, (int)view->figures.count - 1);
    if (view->whole_cores && view->choices->layout == LAYOUT_CPUS)
        view->choices->layout = LAYOUT_CORES;
    session_freeze(app->session, false);
    app->view_notes = &view->notes;
    app->tab = type;
    await_first_tick(app);
    app_push(app, type, view);
    return true;
}

void dashboard_destroy(void *state)
{
    struct dashboard *view = state;
    struct app *app = view->app;
    count_table_free(&view->count_table);
    live_counts_close(&view->live);
    notes_free(&view->notes);
    free(view);
    session_lend_counters(app->session, NO_ID);
    app->view_notes = NULL;
    app->tab = &hotspots_view;
    app->tick_due_ns = 0;
}

static void read_counters(struct dashboard *view)
{
    session_lend_counters(view->app->session, view->app->ranked_event);
    live_counts_tick(&view->live);
    view->table_is_fresh = false;
    ARRAY_EACH(account, view->live.task_counters.accounts.list)
        (*account)->wanted = false;
}

void dashboard_tick(void *state, struct app *app)
{
    struct dashboard *view = state;
    bool last = !session_can(app->session, CAN_COUNT);
    /* Rates over a moment would be noise. */
    if (last || clock_now_ns() - view->live.ticked_ns >=
                    MIN(FIRST_TICK_NS, app->session->profile.refresh_ns / 2))
        read_counters(view);
}

void dashboard_need_counts(struct dashboard *view)
{
    if (!view->live.ticks)
        read_counters(view);
}

static double rank_row(const void *context, const struct count_row *row)
{
    const struct dashboard *view = context;
    const struct bound_figure *figure = &view->figures.list[MAX(view->choices->sorted, 0)];
    double value = figure_of_row(figure, &view->count_table, row);
    return view->choices->reversed ? -value : value;
}

static struct count_table_query query_of(const struct dashboard *view)
{
    return (struct count_table_query){
        .layout = (enum count_table_layout)view->choices->layout,
        .since_start = view->app->time.window == WINDOW_SINCE_START,
        .search = view->filter.text,
        .cgroup = view->cgroup,
        .rank = view->choices->sorted < 0 ? NULL : rank_row,
        .context = view,
    };
}

void dashboard_refresh(void *state, struct app *app)
{
    struct dashboard *view = state;
    struct count_table_query query = query_of(view);
    (void)app;
    if (view->table_is_fresh && query.since_start == view->count_table.query.since_start)
        return;
    view->table_is_fresh = true;
    count_table_build(&view->count_table, &view->live, &query);
    if (!view->follows_row)
        view->scroller.cursor = 0;
    for (size_t i = 0; view->follows_row && i < view->count_table.rows.count; i++)
        if (view->count_table.rows.items[i]->key == view->cursor)
            view->scroller.cursor = i;
    if (view->count_table.rows.count)
        view->scroller.cursor = MIN(view->scroller.cursor, view->count_table.rows.count - 1);
}

const struct count_row *dashboard_row(const struct dashboard *view)
{
    size_t cursor = view->scroller.cursor;
    return cursor < view->count_table.rows.count ? view->count_table.rows.items[cursor] : NULL;
}

struct area dashboard_draw_top(struct dashboard *view, struct area area, const char *summary)
{
    if (area.height < 5)
        return area;
    struct pen pen = pen_at(&view->app->theme, area.top, area.width);
    pen.x = 1;
    for (int i = 0; i < layout_count(view); i++) {
        int layout = (int)first_layout(view) + i;
        int x = pen.x;
        bool chosen = layout == view->choices->layout;
        pen_format(&pen, chosen ? STYLE_KEY : STYLE_FAINT, chosen ? "[%s]" : " %s ",
                   layout_names[layout]);
        app_add_button(view->app, &pen, x, (struct key){.code = CODE_LAYOUT_TAB, .choice = layout});
    }
    const char *inside = pen.theme->glyphs->inside;
    if (view->cgroup)
        pen_format(&pen, STYLE_KEY, " %s %s", inside,
                   pool_string(&view->live.cgroups, view->cgroup - 1));
    if (view->filter.text[0])
        pen_format(&pen, STYLE_KEY, " %s filter %s", inside, view->filter.text);
    int x = pen.end - 1 - pen_width_of(pen.theme, summary);
    if (x > pen.x) {
        pen.x = x;
        pen_text(&pen, STYLE_PLAIN, summary);
    }
    return (struct area){area.top + 1, area.height - 1, area.width};
}

void dashboard_draw_share(const struct count_table *count_table, struct pen *pen)
{
    double share = 1;
    for (size_t i = 0; i < LIVE_EVENTS; i++)
        share = fmin(share, tally_share(&count_table->total.tallies[i]));
    if (share < 0.995)
        pen_format(pen, STYLE_WARM, " %s scaled from %.0f%% of the time", pen->theme->glyphs->dot,
                   100 * share);
}

void dashboard_status(void *state, struct app *app, struct pen *pen)
{
    const struct dashboard *view = state;
    const char *dot = app->theme.glyphs->dot;
    if (app->typing) {
        field_draw(&view->filter, pen, "filter:");
        return;
    }
    struct topdown topdown;
    if (dashboard_row(view) &&
        figures_topdown(&view->figures, &view->count_table, dashboard_row(view), &topdown)) {
        pen_format(pen, STYLE_PLAIN, " %s", topdown_verdict(&topdown).text);
        dashboard_draw_share(&view->count_table, pen);
        return;
    }
    if (view->choices->sorted >= 0)
        pen_format(pen, STYLE_FAINT, " by %s%s %s",
                   view->figures.list[view->choices->sorted].kind->long_title,
                   view->choices->reversed ? ", lowest first" : "", dot);
    if (!view->live.ticks)
        pen_text(pen, STYLE_FAINT, " counting...");
    else if (view->count_table.query.since_start)
        pen_format(pen, STYLE_FAINT, " means over the %.0f s counted", view->count_table.seconds);
    else
        pen_text(pen, STYLE_FAINT, " counts a second");
    if (view->count_table.query.layout == LAYOUT_TREE)
        pen_format(pen, STYLE_FAINT, " %s subtree sums", dot);
    dashboard_draw_share(&view->count_table, pen);
    if (view->live.request.by_cpu && app->session->target.kind != TARGET_SYSTEM)
        pen_format(pen, STYLE_FAINT, " %s all that runs, whatever the target", dot);
}

static void choose_layout(struct dashboard *view, int layout)
{
    /* A process has the same key in the list, the tree and as its first thread. */
    view->follows_row &= layout < LAYOUT_CGROUPS && view->choices->layout < LAYOUT_CGROUPS;
    view->choices->layout = view->whole_cores && layout == LAYOUT_CPUS ? LAYOUT_CORES : layout;
    if (layout == LAYOUT_CGROUPS)
        view->cgroup = 0;
    view->table_is_fresh = false;
}

/* The ids are one more column, before the figures. */
static int next_shown(const struct dashboard *view, int step)
{
    int count = (int)view->figures.count + 1;
    int sorted = view->choices->sorted;
    do
        sorted = (sorted + step + 1 + count) % count - 1;
    while (sorted >= 0 && !dashboard_table_shows(view->app, &view->count_table, &view->figures,
                                                 view->figures.list[sorted].kind->title));
    return sorted;
}

static void sort_by(struct dashboard *view, int sorted)
{
    view->choices->reversed = sorted == view->choices->sorted && !view->choices->reversed;
    view->choices->sorted = sorted;
    view->follows_row = view->table_is_fresh = false;
}

KEY_ACTION(dashboard_sort)
{
    struct dashboard *view = state;
    int sorted = view->choices->sorted;
    sort_by(view, key->code == CODE_COLUMN_TITLE ? key->choice
                  : key->code == 'r'             ? sorted
                                     : next_shown(view, key_move(key) == CODE_LEFT ? -1 : 1));
}

KEY_ACTION(dashboard_change_layout)
{
    struct dashboard *view = state;
    int first = (int)first_layout(view);
    int layout = view->choices->layout;
    choose_layout(view, key->code == CODE_LAYOUT_TAB
                            ? key->choice
                            : first + (layout - first + 1) % layout_count(view));
}

KEY_ACTION(dashboard_back)
{
    struct dashboard *view = state;
    view->table_is_fresh = false;
    if (view->filter.text[0])
        view->filter.text[0] = '\0';
    else if (view->cgroup)
        choose_layout(view, LAYOUT_CGROUPS);
    else
        go_back(state, app, key);
}

KEY_ACTION(dashboard_zero)
{
    struct dashboard *view = state;
    if (session_can(app->session, CAN_COUNT)) {
        live_counts_zero(&view->live);
        view->table_is_fresh = false;
        await_first_tick(app);
    }
    zero_counts(state, app, key);
}

/* The view is replaced, as its counters are. */
KEY_ACTION(dashboard_toggle_topdown)
{
    const struct dashboard *view = state;
    const struct view_type *type = ARRAY_LAST(app->views).type;
    struct dashboard_choices *choices = view->choices;
    bool by_cpu = view->live.request.by_cpu;
    if (!app_require(app, CAN_COUNT))
        return;
    choices->topdown = !choices->topdown;
    if (dashboard_open(app, type, by_cpu))
        return;
    choices->topdown = false;
    dashboard_open(app, type, by_cpu);
}

void dashboard_describe(void *state, struct app *app, struct view_contents *contents)
{
    struct dashboard *view = state;
    dashboard_need_counts(view);
    dashboard_refresh(view, app);
    contents->counts = &view->count_table;
}

bool dashboard_input(void *state, struct app *app, const struct key *key)
{
    struct dashboard *view = state;
    if (app->typing && filter_key(&view->filter, &app->typing, key)) {
        view->follows_row &= !app->typing;
        view->table_is_fresh = false;
        app->stale = true;
        return true;
    }
    if (!scroller_key(&view->scroller, key, view->count_table.rows.count))
        return false;
    view->follows_row = dashboard_row(view) && key->code != CODE_HOME;
    if (view->follows_row)
        view->cursor = dashboard_row(view)->key;
    return true;
}
