/* The Processes view: counters for each process, tree, thread or cgroup. */
#include "ui/views/dashboard.h"
#include "ui/views/dashboard_table.h"
#include "ui/views/views.h"

static void draw_processes(void *state, struct app *app, struct area area)
{
    struct dashboard *view = state;
    const struct count_table *count_table = &view->count_table;
    const struct bound_figure *cpu = &view->figures.list[0];
    const char *dot = app->theme.glyphs->dot;
    double percent = figure_of_row(cpu, count_table, &count_table->total);
    char summary[128];
    text_format(summary, sizeof summary, "%s process%s %s %s thread%s",
                text_grouped(count_table->processes).text, count_table->processes == 1 ? "" : "es",
                dot, text_grouped(count_table->threads).text, count_table->threads == 1 ? "" : "s");
    if (!count_table->processes && count_table->rows.count)
        text_copy(summary, sizeof summary, "all have exited");
    if (!isnan(percent))
        text_append(summary, sizeof summary, " %s CPU %.0f%%", dot, percent);
    area = dashboard_draw_top(view, area, summary);
    dashboard_table_draw(app, count_table, &view->figures, view->choices->sorted, &view->scroller,
                         area);
    if (!count_table->rows.count && area.height > 2) {
        struct pen pen = pen_at(&app->theme, area.top + 2, area.width);
        pen_text(&pen, STYLE_STRONG,
                 view->filter.text[0] ? " No row matches the filter." : " No process is running.");
    }
}

static bool take_key(void *state, struct app *app, const struct key *key)
{
    struct dashboard *view = state;
    const struct count_row *row = dashboard_row(view);
    if (view->typing || key->action != ACTION_ENTER)
        return dashboard_key(state, app, key);
    if (row && row->account) {
        view->follows_row = true;
        view->cursor = row->key;
        process_detail_open(app, view, row->account->process);
    } else if (row) {
        view->cgroup = (uint32_t)row->key + 1;
        view->choices->layout = LAYOUT_PROCESSES;
        view->filter.text[0] = '\0';
        view->follows_row = view->table_is_fresh = false;
        app->stale = true;
    }
    return true;
}

void processes_open(struct app *app)
{
    static const struct hint hints[] = {
        {"\n", "open", ACTION_ENTER},      {"< >", "sort", ACTION_SORT_NEXT},
        {"t", "tree", ACTION_ZOOM_THREAD}, {"v", "layout", ACTION_LAYOUT},
        {"/", "filter", ACTION_FILTER},    {"o", "hotspots", ACTION_HOTSPOTS},
        {"c", "CPUs", ACTION_CPUS},        {"T", "top-down", ACTION_RANK_TOTAL},
        {"r", "reverse", ACTION_REVERSE},  {"w", "window", ACTION_WINDOW},
        {"f", "freeze", ACTION_FREEZE},    {"z", "zero", ACTION_ZERO},
        {"P", "save", ACTION_SAVE},        {"?", "help", ACTION_HELP},
        {"q", "quit", ACTION_QUIT},        {NULL, NULL, ACTION_NONE},
    };
    static const struct view_type type = {dashboard_refresh, draw_processes,    dashboard_status,
                                          take_key,          dashboard_destroy, hints,
                                          dashboard_tick};
    if (app->session->state == SESSION_SAMPLING)
        dashboard_open(app, &type, false);
    else
        hotspots_group_by(app, SORT_PID);
}
