#include "ui/views/dashboard_table.h"

#include <pwd.h>

#include "base/file.h"
#include "tasks/forest.h"

enum cell_kind { CELL_ID, CELL_USER, CELL_FIGURE, CELL_BAR, CELL_TREND, CELL_MEMBERS, CELL_NAME };

enum { MOST_CELLS = MOST_FIGURES + 6, DEEPEST_BRANCH = 12 };

struct dashboard_table {
    struct app *app;
    const struct count_table *count_table;
    const struct figures *figures;
    int sorted;
    size_t count;
    struct {
        enum cell_kind kind;
        int figure;
    } cells[MOST_CELLS];
    struct column columns[MOST_CELLS];
};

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

static void add_cell(struct dashboard_table *table, enum cell_kind kind, int figure,
                     struct column column)
{
    table->cells[table->count].kind = kind;
    table->cells[table->count].figure = figure;
    table->columns[table->count++] = column;
}

static void plan_columns(struct dashboard_table *table, int width)
{
    enum count_table_layout layout = table->count_table->query.layout;
    bool by_cpu = table->count_table->live->request.by_cpu;
    int id_width = layout == LAYOUT_CPUS ? 4 : 7;
    if (titles[layout].id)
        add_cell(table, CELL_ID, -1, (struct column){id_width, id_width, 1, 0, 0});
    if (layout < LAYOUT_CGROUPS && !table->count_table->query.process)
        add_cell(table, CELL_USER, 0, (struct column){8, 10, 10, 1, 0});
    for (int i = 0; i < (int)table->figures->count; i++) {
        const struct figure_kind *kind = table->figures->list[i].kind;
        add_cell(table, CELL_FIGURE, i,
                 (struct column){kind->width, kind->width + 2,
                                 i == table->sorted ? 1 : kind->priority, 1, 0});
        if (!i)
            add_cell(table, CELL_BAR, 0,
                     by_cpu || table->figures->has_topdown ? (struct column){10, 60, 2, 8, 0}
                                                           : (struct column){6, 20, 6, 2, 0});
    }
    add_cell(table, CELL_TREND, 0, (struct column){6, by_cpu ? HISTORY_TICKS : 30, 5, 2, 0});
    if (titles[layout].members)
        add_cell(table, CELL_MEMBERS, 0,
                 (struct column){5, 5, layout == LAYOUT_CGROUPS ? 4 : 11, 0, 0});
    if (titles[layout].name && by_cpu)
        add_cell(table, CELL_NAME, 0, (struct column){7, 8, 8, 1, 0});
    else if (titles[layout].name)
        add_cell(table, CELL_NAME, 0,
                 (struct column){layout == LAYOUT_PROCESSES ? 15 : 22, 200, 0, 5, 0});
    columns_fit(table->columns, table->count, width - 1);
}

static void draw_title(const struct dashboard_table *table, size_t index, struct pen *pen)
{
    enum cell_kind kind = table->cells[index].kind;
    enum count_table_layout layout = table->count_table->query.layout;
    int figure = table->cells[index].figure;
    bool sorts = kind == CELL_ID || kind == CELL_FIGURE;
    const char *names[] = {[CELL_ID] = titles[layout].id,
                           [CELL_USER] = "user",
                           [CELL_FIGURE] = table->figures->list[MAX(figure, 0)].kind->title,
                           [CELL_BAR] = "",
                           [CELL_TREND] = "trend",
                           [CELL_MEMBERS] = titles[layout].members,
                           [CELL_NAME] = titles[layout].name};
    char text[64];
    int x = pen->x;
    text_format(text, sizeof text, "%s%s", names[kind],
                sorts && figure == table->sorted ? pen->theme->glyphs->down : "");
    pen_cell(pen, STYLE_HEADING, table->columns[index].width,
             kind == CELL_USER || kind == CELL_NAME ? ALIGN_LEFT : ALIGN_RIGHT, text);
    if (sorts)
        app_add_button(table->app, pen, x, ACTION_SORT_BY, (wchar_t)(figure + 1));
}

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

void read_arguments(pid_t pid, char *text, size_t size)
{
    memset(text, 0, size);
    file_read(text, size - 1, "/proc/%d/cmdline", pid);
    size_t start = strlen(text);
    size_t end = size - 1;
    while (end > start && !text[end - 1])
        end--;
    for (size_t i = start; i < end; i++)
        text[i - start] = text[i] && text[i] != '\n' ? text[i] : ' ';
    text[end - start] = '\0';
}

static void draw_user(const struct account *account, int width, struct pen *pen)
{
    /* Once for each process, as a look-up can cost a trip to a directory server. */
    struct account *process = account->process;
    uid_t user = process->user_name[0] ? (uid_t)-1 : procfs_user_of(process->id.pid);
    const struct passwd *entry = user == (uid_t)-1 ? NULL : getpwuid(user);
    if (entry)
        text_copy(process->user_name, sizeof process->user_name, entry->pw_name);
    else if (user != (uid_t)-1)
        text_format(process->user_name, sizeof process->user_name, "%u", user);
    /* One that was gone before it could be looked up most likely had its parent's. */
    while (!process->user_name[0] && process->parent)
        process = process->parent;
    pen_cell(pen, STYLE_FAINT, width, ALIGN_LEFT, process->user_name);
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
    char rest[256] = "";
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
    if (!account || pen.end - pen.x < 7)
        return;
    if (row->exited)
        text_copy(rest, sizeof rest, " exited");
    else if (account->process != account && !count_table->query.process)
        text_format(rest, sizeof rest, " of %s", account->process->id.comm);
    else if (!account->id.kernel && !count_table->query.process)
        read_arguments(account->id.pid, rest, sizeof rest);
    pen_text(&pen, STYLE_FAINT, rest);
}

/* The letters tell the shares apart without colour. */
static void draw_slots(const struct dashboard_table *table, const struct count_row *row, int width,
                       struct pen *pen)
{
    static const enum style styles[TOPDOWN_SHARES] = {STYLE_COOL, STYLE_HOT, STYLE_KERNEL,
                                                      STYLE_WARM, STYLE_FAINT};
    struct topdown topdown;
    int end = pen->x + width + 1;
    bool known = figures_topdown(table->figures, table->count_table, row, &topdown);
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
static void draw_bar(const struct dashboard_table *table, const struct count_row *row, int width,
                     struct pen *pen)
{
    const struct bound_figure *cpu = &table->figures->list[0];
    double percent = fmax(figure_of_row(cpu, table->count_table, row), 0);
    double busy = row->tallies[SLOT_CLOCK].scaled;
    enum style style = figure_style(cpu, percent);
    double cells = fmin(percent / 100, 1) * width;
    int kernel = busy > 0 ? (int)(cells * fmin(row->tallies[SLOT_KERNEL].scaled / busy, 1)) : 0;
    if (kernel) {
        pen_bar(pen, STYLE_KERNEL, kernel, 1);
        pen->x--;
    }
    pen_bar(pen, style == STYLE_PLAIN ? STYLE_COOL : style, width - kernel,
            kernel < width ? (cells - kernel) / (width - kernel) : 0);
}

static void draw_trend(const struct dashboard_table *table, size_t position, int width,
                       struct pen *pen)
{
    const struct bound_figure *figure = &table->figures->list[MAX(table->sorted, 0)];
    float points[HISTORY_TICKS];
    size_t count = (size_t)MIN(width, HISTORY_TICKS);
    figure_series(figure, table->count_table, position, count, points, count);
    /* A share of a CPU is drawn against a whole one, so that the noise of a quiet row stays low. */
    pen_trend_up_to(pen, STYLE_ACCENT, width, points, count, table->sorted > 0 ? 0 : 100);
}

static void draw_cell(const struct dashboard_table *table, size_t position, size_t index,
                      struct pen *pen)
{
    const struct count_table *count_table = table->count_table;
    const struct count_row *row = count_table->rows.items[position];
    const struct bound_figure *figure = &table->figures->list[MAX(table->cells[index].figure, 0)];
    int width = table->columns[index].width;
    double value = figure_of_row(figure, count_table, row);
    switch (table->cells[index].kind) {
    case CELL_ID:
        pen_cell(pen, row->account ? STYLE_FAINT : STYLE_STRONG, width, ALIGN_RIGHT,
                 row_place_text(count_table, row).text);
        break;
    case CELL_USER:
        draw_user(row->account, width, pen);
        break;
    case CELL_FIGURE:
        pen_cell(pen, figure_style(figure, value), width, ALIGN_RIGHT,
                 value == 0 ? pen->theme->glyphs->zero : figure_text(figure, value).text);
        break;
    case CELL_BAR:
        (table->figures->has_topdown ? draw_slots : draw_bar)(table, row, width, pen);
        break;
    case CELL_TREND:
        draw_trend(table, position, width, pen);
        break;
    case CELL_MEMBERS:
        pen_cell(pen, STYLE_FAINT, width, ALIGN_RIGHT, text_compact(row->members).text);
        break;
    case CELL_NAME:
        if (count_table->query.layout == LAYOUT_CPUS)
            pen_format(pen, STYLE_FAINT, "S%d-C%d", row->place.socket, row->place.core);
        else
            draw_name(count_table, row, *pen);
        break;
    }
}

void dashboard_table_draw(struct app *app, const struct count_table *count_table,
                          const struct figures *figures, int sorted, struct scroller *scroller,
                          struct area area)
{
    struct dashboard_table table = {
        .app = app, .count_table = count_table, .figures = figures, .sorted = sorted};
    plan_columns(&table, area.width);
    if (area.height > 1) {
        struct pen pen = pen_at(&app->theme, area.top++, area.width);
        area.height--;
        pen_fill(&pen, STYLE_HEADING, area.width);
        pen.x = 1;
        for (size_t i = 0; i < table.count; i++)
            if (table.columns[i].width)
                draw_title(&table, i, &pen);
    }
    size_t end = scroller_fit(scroller, area, count_table->rows.count);
    for (size_t position = scroller->first; position < end; position++) {
        struct pen pen = scroller_pen(scroller, &app->theme, position);
        if (count_table->rows.items[position]->account)
            count_table->rows.items[position]->account->process->wanted = true;
        for (size_t i = 0; i < table.count; i++)
            if (table.columns[i].width)
                draw_cell(&table, position, i, &pen);
    }
}
