/* One place of waiting: who ends the waits there, and the stacks that lead to it. */
#include "base/text.h"
#include "query/traces.h"
#include "query/waits/reasons.h"
#include "ui/views/views.h"
#include "ui/widgets/function_cells.h"

enum { MOST_WAKERS = 5, MOST_WAITERS = 12, MOST_STACKS = 20, FIGURES_WIDTH = 18 };

struct line {
    enum { LINE_TITLE, LINE_WAKER, LINE_STACK, LINE_CALLER } kind;
    uint32_t function; /* or NO_ID */
    uint64_t period, whole;
    char text[96];     /* a title; or after a waker, its thread */
    const char *waker; /* where it has no function */
};

struct wait_detail {
    struct profile *profile;
    uint16_t event;
    struct zoom zoom;
    ARRAY(struct line) lines;
    struct scroller scroller;
};

static void add_title(struct wait_detail *view, const char *text)
{
    ARRAY_PUSH(view->lines, (struct line){LINE_TITLE, .function = NO_ID});
    text_copy(ARRAY_LAST(view->lines).text, sizeof view->lines.items->text, text);
}

static bool has_ended(const struct wait_detail *view, const struct row *row)
{
    return store_label(&view->profile->store, row->sample.labels, LABEL_WAIT_ENDING) != NOT_ENDED;
}

/* A wait's time is counted as it passes, and only its last part knows who ended it. */
static void add_wakers(struct wait_detail *view, const struct selection *selection)
{
    struct query query = {*selection, {{SORT_WAKER}, 1}, {view->event}, .event_count = 1};
    CLEANUP(result_free) struct result functions;
    uint64_t ended = 0;
    size_t count = 0;
    query_run(view->profile, &query, &functions);
    ARRAY_EACH(row, functions.rows)
        ended += has_ended(view, *row) ? (*row)->self[0].period : 0;
    add_title(view, ended ? "ended by" : "no wait has ended here in this time");
    query.grouping.keys[0] = SORT_WAKER_TID;
    ARRAY_EACH(row, functions.rows) {
        uint32_t value = (*row)->key.fields[SORT_WAKER];
        if (!has_ended(view, *row) || count++ >= MOST_WAKERS)
            continue;
        CLEANUP(result_free) struct result threads;
        struct line line = {LINE_WAKER, value_function(value), (*row)->self[0].period, ended,
                            .waker =
                                sample_caption(view->profile, (*row)->sample, SORT_WAKER).text};
        zoom_set(&query.selection.zoom, SORT_WAKER, value);
        query_run(view->profile, &query, &threads);
        struct caption thread =
            sample_caption(view->profile, (threads.rows.count ? *threads.rows.items : *row)->sample,
                           SORT_WAKER_TID);
        if (thread.number > 0)
            text_format(line.text, sizeof line.text, "  in thread %jd:%s", (intmax_t)thread.number,
                        thread.text);
        if (threads.rows.count > 1)
            text_append(line.text, sizeof line.text, " and %zu more", threads.rows.count - 1);
        ARRAY_PUSH(view->lines, line);
    }
}

static void add_waiters(struct wait_detail *view, const struct selection *selection)
{
    struct query query = {
        *selection, {{SORT_WAITER}, 1}, {view->event}, .event_count = 1, .row_limit = MOST_WAITERS};
    CLEANUP(result_free) struct result functions;
    query_run(view->profile, &query, &functions);
    add_title(view, "in these functions");
    ARRAY_EACH(row, functions.rows) {
        ARRAY_PUSH(view->lines,
                   (struct line){LINE_WAKER, value_function((*row)->key.fields[SORT_WAITER]),
                                 (*row)->self[0].period, functions.whole[0].period, .waker = "-"});
    }
}

struct merged_stack {
    uint32_t id;
    uint64_t period;
};

static int heaviest_first(const void *left, const void *right)
{
    const struct merged_stack *one = left;
    const struct merged_stack *other = right;
    return one->period != other->period ? COMPARE(other->period, one->period)
                                        : COMPARE(one->id, other->id);
}

/* Of the kernel's frames only the innermost is kept, and the thread's name is left out. */
static uint32_t intern_shortened(const struct profile *profile, struct pool *stacks,
                                 uint32_t *frames, size_t length)
{
    size_t kept = 0;
    for (size_t i = 0; i < length && !(frames[i] & FRAME_IS_COMMAND); i++) {
        const struct module *module = trace_frame_function(profile, frames[i])->module;
        if (!kept || !module || !module_is_kernel(module))
            frames[kept++] = frames[i];
    }
    return pool_intern(stacks, 0, frames, kept * sizeof *frames);
}

static void add_stacks(struct wait_detail *view, const struct selection *selection)
{
    CLEANUP(traces_free) struct traces traces;
    CLEANUP(pool_free) struct pool stacks = {0};
    ARRAY(struct merged_stack) merged = {0};
    traces_collect(view->profile, selection, view->event, &traces);
    ARRAY_EACH(trace, traces.list) {
        uint32_t id = intern_shortened(view->profile, &stacks, traces.frames.items + trace->first,
                                       trace->length);
        ARRAY_EXTEND(merged, (size_t)id + 1);
        merged.items[id] =
            (struct merged_stack){id, merged.items[id].period + trace->amount.period};
    }
    ARRAY_SORT(merged, heaviest_first);
    add_title(view, "stacks, from the wait outward");
    for (size_t i = 0; i < MIN(merged.count, MOST_STACKS); i++) {
        const struct pool_entry *stack = &stacks.entries.items[merged.items[i].id];
        const uint32_t *frames = stack->data;
        for (size_t at = 0; at < stack->size / sizeof *frames; at++)
            ARRAY_PUSH(view->lines,
                       (struct line){at ? LINE_CALLER : LINE_STACK, frames[at],
                                     merged.items[i].period, .whole = traces.whole.period});
    }
    ARRAY_FREE(merged);
}

static void refresh_detail(void *state, struct app *app)
{
    struct wait_detail *view = state;
    struct selection selection = app->query.selection;
    selection.zoom = view->zoom;
    view->lines.count = 0;
    if (wait_strikes_anywhere(view->zoom.values[SORT_WAIT]))
        add_waiters(view, &selection);
    else
        add_wakers(view, &selection);
    add_stacks(view, &selection);
    view->scroller.cursor = MIN(view->scroller.cursor, view->lines.count - 1);
}

static void draw_line(const struct wait_detail *view, const struct line *line, struct pen pen)
{
    if (line->kind == LINE_TITLE) {
        pen_text(&pen, STYLE_KEY, line->text);
        return;
    }
    int names_x = pen.x + FIGURES_WIDTH;
    if (line->kind != LINE_CALLER)
        draw_percent(&pen, 6, line->period, line->whole, true);
    if (line->kind == LINE_STACK)
        pen_cell(&pen, STYLE_PLAIN, 9, ALIGN_RIGHT, text_duration(line->period).text);
    pen.x = MIN(names_x, pen.end);
    const char *name =
        line->function == NO_ID ? line->waker : names_symbol(view->profile->names, line->function);
    int width = MIN(text_width(name) + (line->kind == LINE_WAKER ? 0 : 12), pen.end - pen.x - 1);
    bool stands_out = line->kind == LINE_WAKER ||
                      (zoom_has(&view->zoom, SORT_SITE) &&
                       line->function == value_function(view->zoom.values[SORT_SITE]));
    if (line->function == NO_ID)
        pen_text(&pen, STYLE_STRONG, name);
    else if (width > 0)
        draw_function_name(&pen, view->profile, line->function, width,
                           stands_out ? STYLE_STRONG : STYLE_PLAIN);
    pen_text(&pen, STYLE_PLAIN, line->text);
}

static void draw_detail(void *state, struct app *app, struct area area)
{
    struct wait_detail *view = state;
    size_t end = scroller_fit(&view->scroller, area, view->lines.count);
    for (size_t row = view->scroller.first; row < end; row++)
        draw_line(view, &view->lines.items[row], scroller_pen(&view->scroller, &app->theme, row));
}

static uint32_t function_at_cursor(const void *state)
{
    const struct wait_detail *view = state;
    return view->lines.items[view->scroller.cursor].function;
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    if (function_at_cursor(state) != NO_ID)
        draw_function_status(pen, &app->session->names, function_at_cursor(state));
}

static void highlight_detail(void *state, struct app *app, struct series_request *request)
{
    (void)app;
    request->part = ((const struct wait_detail *)state)->zoom;
}

static void describe_detail(void *state, struct app *app, struct view_contents *contents)
{
    (void)app;
    contents->query.selection.zoom = ((const struct wait_detail *)state)->zoom;
    contents->query.search = NULL;
    if (!contents->format->profile.needs_stacks) {
        contents->query.grouping =
            (struct grouping){{SORT_WAIT, SORT_SITE, SORT_WAITER, SORT_WAKER, SORT_WAKER_TID}, 5};
        contents->query.children = CHILDREN_OFF;
    }
}

static KEY_ACTION(measure_row)
{
    if (function_at_cursor(state) != NO_ID)
        calls_measure(app, function_at_cursor(state));
}

static KEY_ACTION(name_row)
{
    if (function_at_cursor(state) != NO_ID)
        whole_name_open(app, function_at_cursor(state));
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct wait_detail *view = state;
    (void)app;
    return scroller_key(&view->scroller, key, view->lines.count);
}

static void destroy_detail(void *state)
{
    ARRAY_FREE(((struct wait_detail *)state)->lines);
    free(state);
}

static const struct binding bindings[] = {
    {"u", 0, measure_row, "u", "measure its calls, or stop", NULL},
    {"x", 0, name_row, "x", "the whole name", NULL},
    {0},
};

static const struct hint hints[] = {
    {"u", "calls", 'u'},  {"x", "whole name", 'x'}, {"[ ]", "time", '['},
    {"w", "window", 'w'}, {"P", "save", 'P'},       {"Esc", "back", CODE_ESCAPE},
    {"?", "help", '?'},   {"q", "quit", 'q'},       {0},
};

static const struct view_type detail_view = {.name = "One wait",
                                             .refresh = refresh_detail,
                                             .draw = draw_detail,
                                             .status = draw_status,
                                             .highlight = highlight_detail,
                                             .describe = describe_detail,
                                             .destroy = destroy_detail,
                                             .input = take_input,
                                             .bindings = bindings,
                                             .hints = hints};

void wait_detail_open(struct app *app, uint16_t event, struct zoom zoom)
{
    struct wait_detail *view = memory_zeroed(1, sizeof *view);
    *view = (struct wait_detail){&app->session->profile, event, zoom, .scroller.cursor = 1};
    app_push(app, &detail_view, view);
}
