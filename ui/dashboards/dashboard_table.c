#include "ui/dashboards/dashboard_table.h"

#include "stat/vitals.h"
#include "tasks/forest.h"
#include "ui/user_names.h"
#include "ui/widgets/table.h"

enum { DEEPEST_BRANCH = 12 };

struct dashboard_rows {
    struct app *app;
    const struct count_table *counts;
    const struct figures *figures;
    int sorted;
};

static const struct count_row *row_at(const struct dashboard_rows *rows, size_t row)
{
    return rows->counts->rows.items[row];
}

static const struct {
    const char *id, *members, *name;
} titles[LAYOUT_COUNT] = {
    [LAYOUT_PROCESSES] = {"pid", "thr", "process"},
    [LAYOUT_TREE] = {"pid", "thr", "process tree"},
    [LAYOUT_THREADS] = {"tid", NULL, "thread"},
    [LAYOUT_CGROUPS] = {NULL, "procs", "cgroup or container"},
    [LAYOUT_CPUS] = {"cpu", NULL, "core"},
    [LAYOUT_CORES] = {"core", "cpus", NULL},
    [LAYOUT_SOCKETS] = {"socket", "cpus", NULL},
};

struct place_text row_place_text(const struct count_table *count_table, const struct count_row *row)
{
    struct place_text place;
    if (count_table->query.layout == LAYOUT_CORES)
        text_format(place.text, sizeof place.text, "S%d-C%d", row->place.socket, row->place.core);
    else if (count_table->query.layout == LAYOUT_SOCKETS)
        text_format(place.text, sizeof place.text, "S%d", row->place.socket);
    else
        text_format(place.text, sizeof place.text, "%d",
                    row->account ? row->account->id.tid : row->place.cpu);
    return place;
}

CELL_DRAWER(draw_user)
{
    const struct dashboard_rows *rows = context;
    struct account *process = row_at(rows, row)->account->process;
    if (!process->user_plus_one)
        process->user_plus_one = procfs_user_of(process->id.pid) + 1;
    /* One that was gone before it could be looked up most likely had its parent's. */
    while (!process->user_plus_one && process->parent)
        process = process->parent;
    pen_cell(pen, STYLE_FAINT, column->width, ALIGN_LEFT,
             process->user_plus_one ? user_name_of(rows->app, process->user_plus_one - 1) : "");
}

static void draw_branches(const struct count_table *count_table, const struct count_row *row,
                          struct pen *pen)
{
    const struct glyphs *glyphs = pen->theme->glyphs;
    const char *pieces[DEEPEST_BRANCH];
    int shown = MIN(row->depth, MIN(DEEPEST_BRANCH, (pen->end - pen->x - 10) / 2));
    const struct count_row *at = row;
    for (int i = shown - 1; i >= 0; i--, at = &count_table->all.items[at->parent]) {
        if (at == row)
            pieces[i] = row->last_sibling ? glyphs->last_branch : glyphs->branch;
        else
            pieces[i] = at->last_sibling ? "  " : glyphs->trunk;
    }
    for (int i = 0; i < shown; i++)
        pen_text(pen, STYLE_FAINT, pieces[i]);
}

static void draw_name(const struct count_table *count_table, const struct count_row *row,
                      struct pen pen)
{
    const struct account *account = row->account;
    const char *name = count_table_name(count_table, row);
    bool idle = !(row->tallies[SLOT_CLOCK].scaled > 0);
    char rest[1024] = "";
    /* The end of a cgroup's path says the most. */
    for (const char *slash;
         !account && (int)strlen(name) > pen.end - pen.x && (slash = strchr(name + 1, '/'));)
        name = slash;
    draw_branches(count_table, row, &pen);
    if (name != count_table_name(count_table, row))
        pen_text(&pen, STYLE_FAINT, pen.theme->glyphs->ellipsis);
    pen_text(&pen,
             idle || row->exited             ? STYLE_FAINT
             : account && account->id.kernel ? STYLE_KERNEL
                                             : STYLE_STRONG,
             name != count_table_name(count_table, row) ? name + 1 : name);
    if (!account || pen.end - pen.x < 9)
        return;
    if (account->process != account && !count_table->query.process)
        text_format(rest, sizeof rest, " of %s", account->process->id.comm);
    else if (!account->id.kernel && !count_table->query.process)
        vitals_command_rest(account, rest, sizeof rest);
    pen.end -= row->exited ? 9 : 0;
    pen_text(&pen, STYLE_FAINT, rest);
    pen.end += row->exited ? 9 : 0;
    if (row->exited)
        pen_text(&pen, STYLE_GHOST, " (exited)");
}

/* The letters tell the shares apart without colour. */
CELL_DRAWER(draw_slots)
{
    const struct dashboard_rows *rows = context;
    int width = column->width;
    static const enum style styles[TOPDOWN_SHARES] = {STYLE_COOL, STYLE_HOT, STYLE_KERNEL,
                                                      STYLE_WARM, STYLE_FAINT};
    struct topdown topdown;
    int end = pen->x + width + 1;
    bool known = figures_topdown(rows->figures, rows->counts, row_at(rows, row), &topdown);
    for (int x = 0; known && x < width; x++) {
        struct topdown_cell cell = topdown_cell_at(&topdown, x, width);
        bool first = !x || topdown_cell_at(&topdown, x - 1, width).share != cell.share;
        const char *fill = cell.is_rest ? "▒" : "█";
        pen_text(pen, styles[cell.share],
                 first || !pen->theme->unicode ? (char[]){topdown_mark(cell), 0} : fill);
    }
    pen->x = end;
}

/* A CPU's time in the kernel comes first, in the kernel's colour. */
CELL_DRAWER(draw_bar)
{
    const struct dashboard_rows *rows = context;
    int width = column->width;
    const struct bound_figure *cpu = &rows->figures->list[0];
    double percent = fmax(figure_of_row(cpu, rows->counts, row_at(rows, row)), 0);
    double busy = row_at(rows, row)->tallies[SLOT_CLOCK].scaled;
    enum style style = figure_style(cpu, percent);
    double cells = fmin(percent / 100, 1) * width;
    int kernel = busy > 0
                     ? (int)(cells * fmin(row_at(rows, row)->tallies[SLOT_KERNEL].scaled / busy, 1))
                     : 0;
    if (kernel) {
        pen_bar(pen, STYLE_KERNEL, kernel, 1);
        pen->x--;
    }
    pen_bar(pen, style == STYLE_PLAIN ? STYLE_COOL : style, width - kernel,
            kernel < width ? (cells - kernel) / (width - kernel) : 0);
}

CELL_DRAWER(draw_trend)
{
    const struct dashboard_rows *rows = context;
    float points[HISTORY_TICKS];
    size_t count = (size_t)MIN(column->width, HISTORY_TICKS);
    figure_series(&rows->figures->list[MAX(rows->sorted, 0)], rows->counts, row, count, points,
                  count);
    /* A share of a CPU is drawn against a whole one, so that the noise of a quiet row stays low. */
    pen_trend_up_to(pen, STYLE_ACCENT, column->width, points, count, rows->sorted > 0 ? 0 : 100);
}

CELL_DRAWER(draw_id)
{
    const struct dashboard_rows *rows = context;
    pen_cell(pen, row_at(rows, row)->account ? STYLE_FAINT : STYLE_STRONG, column->width,
             ALIGN_RIGHT, row_place_text(rows->counts, row_at(rows, row)).text);
}

CELL_DRAWER(draw_figure)
{
    const struct dashboard_rows *rows = context;
    const struct bound_figure *figure = &rows->figures->list[column->which];
    double value = figure_of_row(figure, rows->counts, row_at(rows, row));
    pen_cell(pen, figure_style(figure, value), column->width, ALIGN_RIGHT,
             value == 0 ? pen->theme->glyphs->zero : figure_text(figure, value).text);
}

CELL_DRAWER(draw_members)
{
    pen_cell(pen, STYLE_FAINT, column->width, ALIGN_RIGHT,
             text_compact(row_at(context, row)->members).text);
}

static const struct live_cgroup *cgroup_at(const struct dashboard_rows *rows, size_t row)
{
    return &rows->counts->live->cgroup_details.items[row_at(rows, row)->key];
}

CELL_DRAWER(draw_throttling)
{
    const struct dashboard_rows *rows = context;
    double percent =
        live_cgroup_throttled_percent(cgroup_at(rows, row), rows->counts->query.since_start);
    char text[16] = "";
    if (percent > 0)
        text_format(text, sizeof text, "%.0f%%", percent);
    pen_cell(pen,
             percent >= 20 ? STYLE_HOT
             : percent > 0 ? STYLE_WARM
                           : STYLE_FAINT,
             column->width, ALIGN_RIGHT, percent == 0 ? pen->theme->glyphs->zero : text);
}

CELL_DRAWER(draw_pod)
{
    pen_cell(pen, STYLE_PLAIN, column->width, ALIGN_LEFT, cgroup_at(context, row)->pod);
}

CELL_DRAWER(draw_state)
{
    const struct count_row *own = row_at(context, row);
    char state[] = {own->state, '\0'};
    pen_cell(pen,
             *state == 'R'   ? STYLE_COOL
             : *state == 'D' ? STYLE_HOT
                             : STYLE_FAINT,
             column->width, ALIGN_RIGHT, own->exited ? "X" : state);
}

CELL_DRAWER(draw_last)
{
    const struct dashboard_rows *rows = context;
    const struct count_row *own = row_at(rows, row);
    (void)column;
    if (rows->counts->query.layout == LAYOUT_CPUS)
        pen_format(pen, STYLE_FAINT, "S%d-C%d", own->place.socket, own->place.core);
    else
        draw_name(rows->counts, own, *pen);
}

/* `figure` is -1 for the ids. */
static void make_sortable(struct column *column, const struct dashboard_rows *rows, int figure)
{
    column->which = (size_t)MAX(figure, 0);
    column->click = (struct key){.code = CODE_COLUMN_TITLE, .choice = figure};
    if (figure == rows->sorted)
        text_append(column->title, sizeof column->title, "%s", rows->app->theme.glyphs->down);
}

void dashboard_table_list_columns(const struct figures *figures, char *text, size_t size)
{
    text_copy(text, size, "user,state");
    for (size_t i = 0; i < figures->count; i++)
        text_append(text, size, ",%s%s", figures->list[i].kind->title, i ? "" : ",bar");
    text_append(text, size, ",trend,thr");
}

bool dashboard_table_shows(const struct app *app, const struct count_table *count_table,
                           const struct figures *figures, const char *title)
{
    const char *chosen = app->dashboards.choices[0].columns;
    return !*chosen || count_table->live->request.by_cpu || figures->has_topdown ||
           text_list_has(chosen, title);
}

static bool shows(const struct dashboard_rows *rows, const char *title)
{
    return dashboard_table_shows(rows->app, rows->counts, rows->figures, title);
}

static void add_figures(struct table *table, const struct dashboard_rows *rows)
{
    bool has_topdown = rows->figures->has_topdown;
    for (int i = 0; i < (int)rows->figures->count; i++) {
        const struct figure_kind *kind = rows->figures->list[i].kind;
        struct column_size size = {kind->width, kind->width + 2,
                                   i == rows->sorted ? 1 : kind->priority, 1};
        if (shows(rows, kind->title))
            make_sortable(table_add_column(table, draw_figure, kind->title, size), rows, i);
        if (!i && shows(rows, "bar"))
            table_add_column(table, has_topdown ? draw_slots : draw_bar, "",
                             rows->counts->live->request.by_cpu || has_topdown
                                 ? (struct column_size){10, 60, 2, 8}
                                 : (struct column_size){6, 20, 6, 2});
    }
}

/* Each only where some row has one. */
static void add_cgroup_columns(struct table *table, const struct dashboard_rows *rows)
{
    bool has_quota = false;
    int pod_width = 0;
    for (size_t row = 0; row < rows->counts->rows.count; row++) {
        has_quota |= cgroup_at(rows, row)->latest.periods > 0;
        pod_width = MAX(pod_width, text_width(cgroup_at(rows, row)->pod));
    }
    if (has_quota)
        table_add_column(table, draw_throttling, "throttled", (struct column_size){9, 9, 1, 0});
    if (pod_width)
        table_add_text(table, draw_pod, 0, "pod",
                       (struct column_size){MIN(pod_width, 16), pod_width, 2, 5});
}

static void add_columns(struct table *table, const struct dashboard_rows *rows)
{
    enum count_table_layout layout = rows->counts->query.layout;
    bool by_cpu = rows->counts->live->request.by_cpu;
    int id_width = layout == LAYOUT_CPUS ? 4 : 7;
    if (titles[layout].id)
        make_sortable(table_add_column(table, draw_id, titles[layout].id,
                                       (struct column_size){id_width, id_width, 1, 0}),
                      rows, -1);
    if (layout < LAYOUT_CGROUPS && !rows->counts->query.process && shows(rows, "user"))
        table_add_text(table, draw_user, 0, "user", (struct column_size){8, 10, 10, 1});
    if (layout < LAYOUT_CGROUPS && shows(rows, "state"))
        table_add_column(table, draw_state, "S", (struct column_size){1, 1, 3, 0});
    add_figures(table, rows);
    if (shows(rows, "trend"))
        table_add_column(table, draw_trend, "trend",
                         (struct column_size){6, by_cpu ? HISTORY_TICKS : 30, 5, 2});
    if (layout == LAYOUT_CGROUPS)
        add_cgroup_columns(table, rows);
    if (titles[layout].members && shows(rows, "thr"))
        table_add_column(table, draw_members, titles[layout].members,
                         (struct column_size){layout < LAYOUT_CGROUPS ? 3 : 5, 5,
                                              layout == LAYOUT_CGROUPS ? 4
                                              : by_cpu                 ? 11
                                                                       : 6,
                                              1});
    struct column_size name = {22, 200, 0, 5};
    if (titles[layout].name)
        table_add_text(table, draw_last, 0, titles[layout].name,
                       by_cpu ? (struct column_size){7, 8, 8, 1} : name);
}

void dashboard_table_draw(struct app *app, const struct count_table *count_table,
                          const struct figures *figures, int sorted, struct scroller *scroller,
                          struct area area)
{
    struct dashboard_rows rows = {app, count_table, figures, sorted};
    struct table table = {0};
    size_t count = count_table->rows.count;
    add_columns(&table, &rows);
    table_fit(&table, area.width);
    table_draw(&table, (struct table_rows){&rows, count, scroller}, &app->theme, &app->buttons,
               area);
    size_t end = MIN(count, scroller->first + (size_t)MAX(scroller->area.height, 0));
    for (size_t row = scroller->first; row < end; row++)
        if (row_at(&rows, row)->account)
            row_at(&rows, row)->account->process->wanted = true;
}
