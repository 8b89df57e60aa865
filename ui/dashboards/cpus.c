/* The CPUs view: counters for each CPU, core or socket, with a map of them when they are many. */
#include "ui/dashboards/chart.h"
#include "ui/dashboards/dashboard.h"
#include "ui/dashboards/dashboard_table.h"
#include "ui/views/views.h"

enum { MAP_MARGIN = 7, MAP_GROUP = 8, LOWEST_CHART = 4 };

static void draw_map_cell(const struct dashboard *view, const struct count_row *row, double highest,
                          struct pen *pen)
{
    const struct bound_figure *figure = &view->figures.list[MAX(view->choices->sorted, 0)];
    double value = figure_of_row(figure, &view->count_table, row);
    int level = value > 0 ? 1 + (int)(fmin(value / highest, 1) * 6 + 0.5) : 0;
    enum style style = figure_style(figure, value);
    if (row == dashboard_row(view))
        style = STYLE_CURSOR;
    pen_text(pen, style == STYLE_PLAIN ? STYLE_COOL : style,
             level ? pen->theme->glyphs->levels[level] : pen->theme->glyphs->zero);
}

/* A cell for each row, in the order of the CPUs. Returns the lines taken. */
static int draw_map(const struct dashboard *view, struct area area)
{
    const struct count_table *count_table = &view->count_table;
    const struct bound_figure *figure = &view->figures.list[MAX(view->choices->sorted, 0)];
    size_t across = MAP_GROUP;
    double highest = view->choices->sorted > 0 ? 0 : 100;
    while (MAP_MARGIN + (int)(2 * across + 2 * across / MAP_GROUP) <= area.width)
        across *= 2;
    int lines = (int)((count_table->all.count + across - 1) / across);
    if (2 * lines > area.height)
        return 0;
    ARRAY_EACH(row, count_table->all)
        highest = fmax(highest, figure_of_row(figure, count_table, row));
    for (int line = 0; line < lines; line++) {
        struct pen pen = pen_at(&view->app->theme, area.top + line, area.width);
        size_t first = (size_t)line * across;
        pen_cell(&pen, STYLE_FAINT, MAP_MARGIN - 1, ALIGN_RIGHT,
                 row_place_text(count_table, &count_table->all.items[first]).text);
        for (size_t i = first; i < MIN(first + across, count_table->all.count); i++) {
            pen.x += i % MAP_GROUP == 0;
            draw_map_cell(view, &count_table->all.items[i], highest, &pen);
        }
    }
    return lines;
}

/* Of the row under the cursor: the sorted figure, and as many others as there is room for. */
static void draw_charts(const struct dashboard *view, struct area area)
{
    static const char *const kinds[] = {"cpu", "core", "socket"};
    const struct count_table *count_table = &view->count_table;
    char subject[96];
    if (!dashboard_row(view))
        return;
    text_format(subject, sizeof subject, ", %s %s", kinds[count_table->query.layout - LAYOUT_CPUS],
                row_place_text(count_table, dashboard_row(view)).text);
    charts_draw(&view->app->theme, area, &view->figures, (size_t)MAX(view->choices->sorted, 0),
                count_table, view->scroller.cursor, subject);
}

static void draw_cpus(void *state, struct app *app, struct area area)
{
    struct dashboard *view = state;
    const struct count_table *count_table = &view->count_table;
    double percent = figure_of_row(&view->figures.list[0], count_table, &count_table->total);
    const char *dot = app->theme.glyphs->dot;
    char summary[128];
    text_format(summary, sizeof summary, "%d CPU%s", count_table->total.members,
                count_table->total.members == 1 ? "" : "s");
    if (!isnan(percent))
        text_append(summary, sizeof summary, " %s %.0f%% busy %s %.0f%% in the kernel", dot,
                    percent, dot,
                    count_table->total.tallies[SLOT_KERNEL].scaled / 1e7 / count_table->seconds /
                        count_table->total.members);
    if (app->meters.frequency.mean_mhz > 0)
        text_append(summary, sizeof summary, " %s %.2f GHz", dot,
                    app->meters.frequency.mean_mhz / 1000);
    if (app->meters.energy.watts[ENERGY_PACKAGE] > 0)
        text_append(summary, sizeof summary, " %s %.0f W", dot,
                    app->meters.energy.watts[ENERGY_PACKAGE]);
    if (app->meters.energy.watts[ENERGY_DRAM] > 0)
        text_append(summary, sizeof summary, ", DRAM %.0f W",
                    app->meters.energy.watts[ENERGY_DRAM]);
    area = dashboard_draw_top(view, area, summary);
    int spare = area.height - 1 - (int)count_table->rows.count;
    if (spare < 0) {
        int lines = draw_map(view, area);
        area.top += lines;
        area.height -= lines;
    } else if (spare > LOWEST_CHART) {
        area.height -= spare;
        draw_charts(view, (struct area){area.top + area.height + 1, spare - 1, area.width});
    }
    dashboard_table_draw(app, count_table, &view->figures, view->choices->sorted, &view->scroller,
                         area);
}

static KEY_ACTION(show_hotspots)
{
    const struct dashboard *view = state;
    const struct count_row *row = dashboard_row(view);
    struct zoom zoom = {0};
    char label[32];
    if (!row || view->count_table.query.layout != LAYOUT_CPUS)
        return;
    text_format(label, sizeof label, "cpu %d", row->place.cpu);
    zoom_set(&zoom, SORT_CPU, (uint32_t)row->place.cpu);
    if (app->session->details.cpu)
        hotspots_narrow(app, zoom, label);
    else
        app_say(app, "samples are not kept by CPU; for those of this one, start with -C %d",
                row->place.cpu);
}

/* A time that has passed is shown from the samples instead. */
static void open_cpus(struct app *app)
{
    if (!app_shows_the_past(app))
        dashboard_open(app, &cpus_view, true);
    else if (app->session->details.cpu)
        hotspots_group_by(app, SORT_CPU, &cpus_view);
    else
        lanes_open_cpus(app, &cpus_view);
}

static const struct binding bindings[] = {
    {"\n", 0, show_hotspots, "Enter", "the CPU's hotspots", NULL},
    {"v", CODE_LAYOUT_TAB, dashboard_change_layout, "v", "CPUs, cores or sockets", NULL},
    DASHBOARD_BINDINGS,
    {0},
};

static const struct hint hints[] = {
    {"< >", "sort", '>'},
    {"v", "cores, sockets", 'v'},
    {"o", "hotspots", 'o'},
    {"p", "processes", 'p'},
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

const struct view_type cpus_view = {.name = "CPUs",
                                    .key = 'c',
                                    .summary = "counts of each CPU",
                                    .open = open_cpus,
                                    .subject = SUBJECT_COUNTS,
                                    .refresh = dashboard_refresh,
                                    .tick = dashboard_tick,
                                    .draw = draw_cpus,
                                    .status = dashboard_status,
                                    .describe = dashboard_describe,
                                    .destroy = dashboard_destroy,
                                    .input = dashboard_input,
                                    .bindings = bindings,
                                    .hints = hints};
