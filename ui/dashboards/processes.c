/* The Processes view: counters for each process, tree, thread or cgroup. */
#include "ui/dashboards/dashboard.h"
#include "ui/dashboards/dashboard_table.h"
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

static bool ranks_by_growth(const struct dashboard *view)
{
    int sorted = view->choices->sorted;
    return sorted >= 0 && view->figures.list[sorted].slot == SLOT_GROWTH;
}

/* The top row by CPU is no choice of the user's, and need not be the one that grows. */
static KEY_ACTION(show_heap)
{
    const struct dashboard *view = state;
    const struct count_row *row = dashboard_row(view);
    if (row && row->account && (view->follows_row || ranks_by_growth(view)))
        process_heap_open(app, row->account->process);
    else
        heap_open_in(app, NULL);
}

static KEY_ACTION(open_row)
{
    struct dashboard *view = state;
    const struct count_row *row = dashboard_row(view);
    if (row && row->account && ranks_by_growth(view)) {
        show_heap(state, app, key);
    } else if (row && row->account) {
        view->follows_row = true;
        view->cursor = row->key;
        process_detail_open(app, view, row->account->process);
    } else if (row) {
        view->cgroup = (uint32_t)row->key + 1;
        view->choices->layout = LAYOUT_PROCESSES;
        view->filter.text[0] = '\0';
        view->follows_row = view->table_is_fresh = false;
    }
}

static KEY_ACTION(type_filter)
{
    app->typing = true;
}

static KEY_ACTION(save_processes)
{
    if (((const struct dashboard *)state)->choices->layout == LAYOUT_CGROUPS)
        app_say(app, "open a cgroup to save its processes");
    else
        save_open(state, app, key);
}

/* For a time that has passed, it groups the hotspots instead. */
static void open_processes(struct app *app)
{
    if (!app_shows_the_past(app))
        dashboard_open(app, &processes_view, false);
    else
        hotspots_group_by(app, SORT_PID, &processes_view);
}

static const struct binding bindings[] = {
    {"\n", 0, open_row, "Enter", "open the process or cgroup", NULL},
    {"v", CODE_LAYOUT_TAB, dashboard_change_layout, "v", "list, tree, threads, cgroups", NULL},
    {"/", 0, type_filter, "/", "filter by name or id", NULL},
    {"V", 0, columns_open, "V", "choose the columns", NULL},
    {"H", 0, show_heap, NULL, NULL, NULL},
    {"P", 0, save_processes, NULL, NULL, NULL},
    DASHBOARD_BINDINGS,
    {0},
};

static const struct hint hints[] = {
    {"\n", "open", CODE_ENTER},
    {"< >", "sort", '>'},
    {"^", "peak", '^'},
    {"v", "tree, threads", 'v'},
    {"/", "filter", '/'},
    {"o", "hotspots", 'o'},
    {"V", "columns", 'V'},
    {"c", "CPUs", 'c'},
    {"M", "top-down", 'M'},
    {"r", "reverse", 'r'},
    {"w", "window", 'w'},
    {"f", "freeze", 'f'},
    {"z", "zero", 'z'},
    {"P", "save", 'P'},
    {"?", "help", '?'},
    {"q", "quit", 'q'},
    {0},
};

const struct view_type processes_view = {.name = "Processes",
                                         .key = 'p',
                                         .short_name = "Procs",
                                         .summary = "counts of each process",
                                         .open = open_processes,
                                         .subject = SUBJECT_COUNTS,
                                         .refresh = dashboard_refresh,
                                         .tick = dashboard_tick,
                                         .draw = draw_processes,
                                         .status = dashboard_status,
                                         .describe = dashboard_describe,
                                         .destroy = dashboard_destroy,
                                         .input = dashboard_input,
                                         .bindings = bindings,
                                         .hints = hints};
