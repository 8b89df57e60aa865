/* The Calls view: the functions that are measured, and the system calls. */
#include <math.h>

#include "base/text.h"
#include "calls/live_calls.h"
#include "event/tracing.h"
#include "report/calls.h"
#include "symbolize/demangle.h"
#include "ui/bindings.h"
#include "ui/views/views.h"
#include "ui/widgets/function_cells.h"
#include "ui/widgets/table.h"

enum { MOST_HISTOGRAM_ROWS = 12, FEWEST_TABLE_ROWS = 4 };
enum figure { RATE, COUNT, ERRORS, TOTAL, MEAN, MEDIAN, TAIL, LONGEST, FIRST_COUNTER };

struct calls_view {
    struct app *app;
    bool counts_system_calls;
    ARRAY(const struct call_row *) rows;
    enum figure sorted;
    struct scroller scroller;
    bool follows_row; /* until the user moves it, the cursor stays at the top */
    uint32_t cursor;
};

static uint32_t key_of(const struct call_row *row)
{
    return 2 * row->slot + !row->object;
}

static const struct call_row *current_row(const struct calls_view *view)
{
    return view->scroller.cursor < view->rows.count ? view->rows.items[view->scroller.cursor]
                                                    : NULL;
}

/* NAN if it is not known. */
static double figure_of(const struct calls_view *view, const struct call_row *row, size_t figure)
{
    if (figure >= FIRST_COUNTER)
        return row->counters[figure - FIRST_COUNTER];
    if (figure >= TOTAL && !row->timed)
        return NAN;
    if (figure == MEDIAN || figure == TAIL)
        return (double)call_row_percentile_ns(row, figure == MEDIAN ? 50 : 99);
    return figure == RATE     ? live_calls_rate(view->app->calls, row)
           : figure == COUNT  ? (double)row->count
           : figure == ERRORS ? (double)row->errors
           : figure == TOTAL  ? (double)row->total_ns
           : figure == MEAN   ? (double)row->total_ns / (double)row->timed
                              : (double)row->longest_ns;
}

static int highest_first(const void *left, const void *right, void *context)
{
    const struct calls_view *view = context;
    const struct call_row *one = *(const struct call_row *const *)left;
    const struct call_row *other = *(const struct call_row *const *)right;
    int order = !one->object != !other->object
                    ? COMPARE(!one->object, !other->object)
                    : COMPARE(fmax(figure_of(view, other, view->sorted), -1),
                              fmax(figure_of(view, one, view->sorted), -1));
    return order ? order : COMPARE(one->slot, other->slot);
}

static void refresh_calls(void *state, struct app *app)
{
    struct calls_view *view = state;
    view->rows.count = 0;
    ARRAY_EACH(row, app->calls->table.rows)
        ARRAY_PUSH(view->rows, row);
    if (view->rows.count)
        qsort_r(view->rows.items, view->rows.count, sizeof(const struct call_row *), highest_first,
                view);
    view->scroller.cursor = 0;
    for (size_t i = 0; view->follows_row && i < view->rows.count; i++)
        if (key_of(view->rows.items[i]) == view->cursor)
            view->scroller.cursor = i;
}

CELL_DRAWER(draw_figure)
{
    const struct calls_view *view = context;
    const struct call_row *own = view->rows.items[row];
    size_t figure = column->which;
    double value = figure_of(view, own, figure);
    bool is_zero = value == 0 && (figure < TOTAL || figure >= FIRST_COUNTER);
    pen_cell(pen,
             own->is_taken_off || is_zero ? STYLE_FAINT
             : figure == ERRORS           ? STYLE_WARM
                                          : STYLE_PLAIN,
             column->width, ALIGN_RIGHT,
             is_zero ? pen->theme->glyphs->zero
             : isnan(value) || figure >= FIRST_COUNTER || figure == RATE
                 ? call_counter_text(value).text
             : figure >= TOTAL ? text_duration((uint64_t)value).text
             : value < 1e5     ? text_grouped((uint64_t)value).text
                               : text_compact(value).text);
}

CELL_DRAWER(draw_name)
{
    const struct call_row *own = ((const struct calls_view *)context)->rows.items[row];
    AUTO_FREE char *name = shorten_name(own->name, (size_t)column->width);
    pen_cell(pen,
             own->is_taken_off ? STYLE_FAINT
             : own->object     ? STYLE_STRONG
                               : STYLE_KERNEL,
             column->width, ALIGN_LEFT, name);
}

static void add_figure(struct table *table, const struct calls_view *view, size_t figure,
                       const char *title, struct column_size size)
{
    struct column *column = table_add_column(table, draw_figure, title, size);
    column->which = figure;
    column->click = (struct key){.code = CODE_COLUMN_TITLE, .choice = (int)figure};
    if (figure == view->sorted) {
        text_append(column->title, sizeof column->title, "%s", view->app->theme.glyphs->down);
        column->size.priority = 1;
    }
}

static void add_columns(struct table *table, const struct calls_view *view)
{
    static const struct {
        const char *title;
        struct column_size size;
    } columns[FIRST_COUNTER] = {
        [RATE] = {"calls/s", {8, 9, 1, 1}},  [COUNT] = {"calls", {6, 8, 1, 1}},
        [ERRORS] = {"errors", {7, 8, 2, 1}}, [TOTAL] = {"total", {7, 11, 4, 1}},
        [MEAN] = {"mean", {7, 9, 3, 1}},     [MEDIAN] = {"p50", {7, 9, 2, 1}},
        [TAIL] = {"p99", {7, 9, 2, 1}},      [LONGEST] = {"longest", {8, 11, 3, 1}}};
    const struct call_table *calls = &view->app->calls->table;
    for (size_t i = 0; i < FIRST_COUNTER; i++)
        if (i != ERRORS || calls->has_system_calls)
            add_figure(table, view, i, columns[i].title, columns[i].size);
    for (size_t i = 0; i < calls->counter_count; i++) {
        char title[32];
        short_event_name(calls->counter_names[i], 7, title, sizeof title);
        add_figure(table, view, FIRST_COUNTER + i, title, (struct column_size){8, 9, 6, 1});
    }
    table_add_text(table, draw_name, 0, "name", (struct column_size){18, 90, 0, 4});
}

static void draw_summary(const struct calls_view *view, const struct call_row *row, struct pen pen)
{
    const struct call_table *calls = &view->app->calls->table;
    const char *dot = pen.theme->glyphs->dot;
    pen_format(&pen, STYLE_KEY, " %s", row->name);
    pen_format(&pen, STYLE_PLAIN, "  %s calls", text_grouped(row->count).text);
    for (size_t i = 0; i < calls->counter_count; i++)
        if (!isnan(row->counters[i]))
            pen_format(&pen, STYLE_PLAIN, " %s %s %s each", dot,
                       call_counter_text(row->counters[i]).text, calls->counter_names[i]);
    if (row->errors)
        pen_format(&pen, STYLE_WARM, " %s %s", dot, call_row_codes(row).text);
}

/* Where the rows are too few, neighbours share one. */
static void draw_histogram(const struct theme *theme, const struct call_histogram *histogram,
                           struct area area)
{
    size_t joined = (histogram->count + (size_t)area.height - 1) / (size_t)area.height;
    uint64_t calls[COUNT_OF(histogram->bars)] = {0};
    uint64_t highest = 1;
    for (size_t i = 0; i < histogram->count; i++) {
        calls[i / joined] += histogram->bars[i].calls;
        highest = MAX(highest, calls[i / joined]);
    }
    for (size_t i = 0; i * joined < histogram->count; i++) {
        struct pen pen = pen_at(theme, area.top + (int)i, area.width);
        int width = MIN(area.width - 28, 60);
        pen_text(&pen, STYLE_FAINT, "   from");
        pen_cell(&pen, STYLE_PLAIN, 9, ALIGN_RIGHT,
                 text_duration(histogram->bars[i * joined].from_ns).text);
        pen_cell(&pen, calls[i] ? STYLE_PLAIN : STYLE_FAINT, 7, ALIGN_RIGHT,
                 calls[i] ? text_compact((double)calls[i]).text : theme->glyphs->zero);
        if (calls[i] && width > 0)
            pen_bar(&pen, STYLE_ACCENT, width,
                    fmax((double)calls[i] / (double)highest, 0.2 / width));
    }
}

static void draw_calls(void *state, struct app *app, struct area area)
{
    struct calls_view *view = state;
    const struct call_row *row = current_row(view);
    struct table table = {0};
    int wanted = MIN((int)view->rows.count + 2, MAX(area.height / 2, FEWEST_TABLE_ROWS));
    int spare = row ? MIN(area.height - wanted - 1, MOST_HISTOGRAM_ROWS) : 0;
    struct area above = {
        area.top, spare < 2 ? area.height : MIN((int)view->rows.count + 2, area.height - spare - 1),
        area.width};
    add_columns(&table, view);
    table_fit(&table, area.width);
    table_draw(&table, (struct table_rows){view, view->rows.count, &view->scroller}, &app->theme,
               &app->buttons, above);
    if (spare >= 2) {
        struct call_histogram histogram = call_histogram_of(row);
        draw_summary(view, row, pen_at(&app->theme, above.top + above.height, area.width));
        draw_histogram(&app->theme, &histogram,
                       (struct area){above.top + above.height + 1, spare, area.width});
    }
    if (!row && area.height > 2) {
        struct pen pen = pen_at(&app->theme, area.top + 2, area.width);
        pen_text(&pen, STYLE_STRONG,
                 live_calls_have_orders(app->calls) ? " Setting the probes..."
                 : app->calls->table.has_system_calls
                     ? " No system call has returned yet."
                     : " Press u on a function to measure its calls, or S for system calls.");
    }
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct call_row *row = current_row(state);
    const char *dot = app->theme.glyphs->dot;
    double cost_pct = app->calls->table.cost_pct;
    if (!row)
        return;
    pen_format(pen, STYLE_FAINT, " over %s", text_duration((uint64_t)(row->seconds * 1e9)).text);
    if (row->object && !row->is_taken_off)
        pen_format(pen, STYLE_FAINT, " %s probes cost %s a call, %s%.1f%% in all", dot,
                   text_duration((uint64_t)row->cost_ns).text, cost_pct < 0.1 ? "<" : "",
                   fmax(cost_pct, 0.1));
    if (row->has_weighty_remark)
        pen_format(pen, STYLE_WARM, " %s %s", dot, row->remark);
}

static void describe_calls(void *state, struct app *app, struct view_contents *contents)
{
    (void)state;
    calls_tabulate(&app->calls->table, &contents->table);
}

static void count_system_calls(struct calls_view *view, bool on)
{
    if (on != view->counts_system_calls)
        live_calls_order(view->app->calls, (struct call_order){ORDER_SYSTEM_CALLS, .number = on});
    view->counts_system_calls = on;
}

static KEY_ACTION(toggle_system_calls)
{
    struct calls_view *view = state;
    count_system_calls(view, !view->counts_system_calls);
}

static KEY_ACTION(stop_measuring)
{
    const struct call_row *row = current_row(state);
    if (row && row->object)
        live_calls_order(app->calls, (struct call_order){ORDER_REMOVE, .number = row->slot});
    else
        app_say(app, "u stops measuring a function, and S the system calls");
}

static KEY_ACTION(zero_calls)
{
    live_calls_order(app->calls, (struct call_order){.kind = ORDER_ZERO});
}

static KEY_ACTION(sort_calls)
{
    struct calls_view *view = state;
    int count = FIRST_COUNTER + (int)app->calls->table.counter_count;
    int step = key_move(key) == CODE_LEFT ? count - 1 : 1;
    int sorted = key->code == CODE_COLUMN_TITLE ? key->choice : ((int)view->sorted + step) % count;
    if (sorted == ERRORS && !app->calls->table.has_system_calls)
        sorted = (sorted + step) % count;
    view->sorted = (enum figure)sorted;
    view->follows_row = false;
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct calls_view *view = state;
    (void)app;
    if (!scroller_key(&view->scroller, key, view->rows.count))
        return false;
    view->follows_row = current_row(view) && key->code != CODE_HOME;
    if (view->follows_row)
        view->cursor = key_of(current_row(view));
    return true;
}

static void destroy_calls(void *state)
{
    struct calls_view *view = state;
    count_system_calls(view, false);
    view->app->view_notes = NULL;
    view->app->tab = &hotspots_view;
    ARRAY_FREE(view->rows);
    free(view);
}

static bool can_measure(struct app *app)
{
    struct session *session = app->session;
    struct error error;
    if (!app_require(app, CAN_MEASURE_CALLS))
        return false;
    if (app->options->sampling->without_bpf)
        error_set(&error, false, 0, "measuring calls needs BPF, which --no-bpf forbids");
    else if (!tracing_try() || tracing_explain("measuring calls", tracing_try(), &error))
        error.cause[0] = '\0';
    if (error.cause[0])
        app_complain(app, &error);
    else if (!app->calls)
        app->calls = live_calls_open(&session->target, &session->catalog,
                                     session->names.sources.budget.call_bytes, app->jobs.bell);
    return !error.cause[0];
}

static struct calls_view *open_view(struct app *app)
{
    struct calls_view *view = memory_zeroed(1, sizeof *view);
    *view = (struct calls_view){app, .sorted = TOTAL};
    app_pop_to_hotspots(app);
    app->tab = &calls_view;
    app->view_notes = &app->calls->table.notes;
    app_push(app, &calls_view, view);
    return view;
}

/* What was measured can still be read after the end. */
static bool can_show_calls(const struct app *app)
{
    return (app->calls && app->calls->table.rows.count) ||
           (app->can_trace && session_can(app->session, CAN_MEASURE_CALLS));
}

static void open_calls(struct app *app)
{
    if (app->calls && app->calls->table.rows.count && !session_can(app->session, CAN_MEASURE_CALLS))
        open_view(app);
    else if (can_measure(app))
        count_system_calls(open_view(app), true);
}

static const char *why_unmeasurable(const struct function *function)
{
    if (function->inlined)
        return "is inlined here, so it has no calls to probe; measure its caller";
    if (function->module && module_is_kernel(function->module))
        return "is in the kernel; S measures system calls";
    if (!function->module || function->module->identity.kind != MODULE_FILE)
        return "is not machine code in a file, so it takes no probe";
    return NULL;
}

void calls_measure(struct app *app, uint32_t function)
{
    if (app_awaits_name(app, function))
        return;
    struct profile *profile = &app->session->profile;
    const struct module *module = profile->names->functions.items[function].module;
    const char *reason = why_unmeasurable(&profile->names->functions.items[function]);
    if (reason) {
        app_say(app, "%s %s", names_symbol(profile->names, function), reason);
        return;
    }
    ARRAY_EACH(location, profile->store.locations) {
        if (location->key.module != module || names_resolve(profile->names, location) != function)
            continue;
        if (!can_measure(app))
            return;
        live_calls_order(app->calls,
                         (struct call_order){ORDER_TOGGLE,
                                             module_create_alone(&module->identity, module->path),
                                             symbolizer_find(module)->pid, location->key.offset});
        open_view(app);
        return;
    }
}

static const struct binding bindings[] = {
    {"u", 0, stop_measuring, "u", "stop measuring the function", NULL},
    {"S", 0, toggle_system_calls, "S", "system calls on or off", NULL},
    {"<>", CODE_COLUMN_TITLE, sort_calls, "< >", "sort by another column", NULL},
    {"", CODE_LEFT, sort_calls, NULL, NULL, NULL},
    {"", CODE_RIGHT, sort_calls, NULL, NULL, NULL},
    {"z", 0, zero_calls, NULL, NULL, NULL},
    {0},
};

static const struct hint hints[] = {
    {"u", "stop", 'u'},     {"S", "system calls", 'S'},
    {"< >", "sort", '>'},   {"z", "zero", 'z'},
    {"o", "hotspots", 'o'}, {"f", "freeze", 'f'},
    {"P", "save", 'P'},     {"?", "help", '?'},
    {"q", "quit", 'q'},     {0},
};

const struct view_type calls_view = {.name = "Calls",
                                     .key = 'S',
                                     .summary = "how long calls take",
                                     .can_work = can_show_calls,
                                     .open = open_calls,
                                     .subject = SUBJECT_CALLS,
                                     .hides_strip = true,
                                     .refresh = refresh_calls,
                                     .draw = draw_calls,
                                     .status = draw_status,
                                     .describe = describe_calls,
                                     .destroy = destroy_calls,
                                     .input = take_input,
                                     .bindings = bindings,
                                     .hints = hints};
