/* The Processes view: counters for each process, tree, thread or cgroup. */
#include "ui/dashboard.h"
#include "ui/sheet_table.h"
#include "ui/views.h"

static void draw_processes(void *state, struct app *app, struct area area)
{
    struct dashboard *view = state;
    const struct sheet *sheet = &view->sheet;
    const struct bound_figure *cpu = &view->figures.list[0];
    const char *dot = app->theme.glyphs->dot;
    double percent = figure_of_row(cpu, sheet, &sheet->total);
    char summary[128];
    text_format(summary, sizeof summary, "%s process%s %s %s thread%s",
                text_grouped(sheet->processes).text, sheet->processes == 1 ? "" : "es", dot,
                text_grouped(sheet->threads).text, sheet->threads == 1 ? "" : "s");
    if (!sheet->processes && sheet->rows.count)
        text_copy(summary, sizeof summary, "all have exited");
    if (!isnan(percent))
        text_append(summary, sizeof summary, " %s CPU %.0f%%", dot, percent);
    area = dashboard_draw_top(view, area, summary);
    sheet_table_draw(app, sheet, &view->figures, view->choices->sorted, &view->scroller, area);
    if (!sheet->rows.count && area.height > 2) {
        struct pen pen = pen_at(&app->theme, area.top + 2, area.width);
        pen_text(&pen, STYLE_STRONG,
                 view->filter.text[0] ? " No row matches the filter." : " No process is running.");
    }
}

static bool take_key(void *state, struct app *app, const struct key *key)
{
    struct dashboard *view = state;
    const struct sheet_row *row = dashboard_row(view);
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
        view->follows_row = view->sheet_is_fresh = false;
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
