/* The hotspot view: its cursor, grouping, filter and zoom. */
#include "base/clock.h"
#include "base/text.h"
#include "ui/bindings.h"
#include "ui/diagnosis.h"
#include "ui/views/hotspot_table.h"
#include "ui/views/stacks.h"
#include "ui/views/views.h"
#include "ui/widgets/function_cells.h"
#include "ui/widgets/row_list.h"

/* What Esc goes back to. */
struct step {
    struct zoom zoom;
    struct grouping grouping;
    struct row_key cursor;
    int cause;      /* the key that zoomed, which also zooms out again */
    char label[96]; /* of what was zoomed into */
};

struct hotspots {
    struct row_list list;
    ARRAY(struct step) steps;
    struct findings findings;
    bool replaces_dashboard;      /* for a dashboard, under its tab */
    struct grouping own_grouping; /* for afterwards */
};

enum { TREND_POINTS = 10 };

static const struct grouping by_function = {{SORT_DSO, SORT_SYMBOL}, 2};

static const struct row *current_row(const struct hotspots *view)
{
    return row_list_current(&view->list);
}

/* Inlined rows have no self, and are not worth every program's DWARF until total ranks. */
static struct query query_of_table(const struct app *app)
{
    struct query query = app->query;
    query.selection.without_inlined |=
        session_can(app->session, CAN_SHOW_PRESENT) && query.children != CHILDREN_RANKED;
    return query;
}

static void describe_hotspots(void *state, struct app *app, struct view_contents *contents)
{
    (void)state;
    if (!contents->format->profile.needs_stacks)
        contents->query = query_of_table(app);
}

static void stop_replacing_dashboard(struct hotspots *view, struct app *app)
{
    if (!view->replaces_dashboard)
        return;
    *(view->steps.count ? &view->steps.items[0].grouping : &app->query.grouping) =
        view->own_grouping;
    view->replaces_dashboard = view->list.follows_row = false;
}

static void refresh_hotspots(void *state, struct app *app)
{
    struct hotspots *view = state;
    const struct grouping *grouping = &app->query.grouping;
    if (app->tab == &hotspots_view)
        stop_replacing_dashboard(view, app);
    app->query.search = view->list.filter.text;
    app->query.trend_length =
        session_can(app->session, CAN_SHOW_PRESENT) && app->time.window != WINDOW_RANGE
            ? TREND_POINTS
            : 0;
    app->query.finds_programs = !grouping_has(grouping, SORT_COMM) &&
                                !grouping_has(grouping, SORT_PID) &&
                                !grouping_has(grouping, SORT_TID);
    struct query query = query_of_table(app);
    query.finds_named_callers = grouping_has(grouping, SORT_SYMBOL);
    if (app->baseline.time_was_chosen && app_baseline_applies(app, &query))
        query.compared = timeline_snap(&app->session->profile.timeline, app->baseline.time);
    result_free(&view->list.result);
    query_run(&app->session->profile, &query, &view->list.result);
    row_list_place_cursor(&view->list);
    if (!app_is_frozen(app))
        view->findings =
            findings_of(&app->session->readings, &app->session->profile, query.selection.range);
}

static void explain_emptiness(const struct hotspots *view, const struct app *app, char *text,
                              size_t size)
{
    const struct session *session = app->session;
    const struct profile_event *event = &session->profile.events.items[app->ranked_event];
    bool sampling = session_can(session, CAN_SAMPLE);
    bool recent = app->time.window == WINDOW_RECENT;
    if (!amount_is_empty(view->list.result.whole[app->query.ranked]))
        text_copy(text, size, "No row matches the filter.");
    else if (app->time.window == WINDOW_RANGE && app_seconds(app, app->ranked_event) <= 0 &&
             session->profile.gaps.count)
        text_copy(text, size, "Nothing was sampled in this time: it is a gap.");
    else if (app->time.window == WINDOW_RANGE)
        text_format(text, size, "No %s samples in this time; } widens it.", event->name);
    else if (view->steps.count)
        text_format(text, size, "No %s samples in this zoom; Esc goes back.", event->name);
    else if (event->silent)
        text_format(text, size, "The event %s counts, but gives no samples; e adds cpu-clock.",
                    event->name);
    else if (sampling && (event->delivery == DELIVERY_AWAITED ||
                          session->profile.end_ns - event->since_ns < 300 * NS_PER_MS))
        text_copy(text, size, "Sampling...");
    else if (session_target_was_idle(session, app->ranked_event))
        text_format(text, size, "The %s %s idle: no %s samples%s.",
                    session->target.kind == TARGET_SYSTEM ? "machine" : "target",
                    sampling ? "is" : "was", event->name, recent ? " just now" : "");
    else
        text_format(text, size, "No %s%s.", event->name, recent ? " just now" : "");
    if (recent && event->total.samples &&
        amount_is_empty(view->list.result.whole[app->query.ranked]))
        text_append(text, size, " w shows all since the start.");
}

static void draw_trail(const struct hotspots *view, struct pen pen)
{
    pen_text(&pen, STYLE_FAINT, " all");
    ARRAY_EACH(step, view->steps) {
        pen_format(&pen, STYLE_FAINT, " %s ", pen.theme->glyphs->inside);
        pen_text(&pen, STYLE_KEY, step->label);
    }
    if (view->list.filter.text[0]) {
        pen_format(&pen, STYLE_FAINT, " %s filter ", pen.theme->glyphs->inside);
        pen_text(&pen, STYLE_KEY, view->list.filter.text);
    }
    pen_text(&pen, STYLE_FAINT, "   Esc goes back");
}

/* At the bottom. Returns the rows taken. */
static int draw_truncation(const struct app *app, struct area area)
{
    char text[512];
    bool can_copy = bindings_offer_key(app, 'C') && app->session->stacks != STACKS_UNWOUND;
    text_format(text, sizeof text, "[truncated]: %s",
                can_copy ? "code without frame pointers needs a zoom to its process, or C"
                         : session_truncation_fix(app->session, app->ranked_event).text);
    int height = MIN(wrapped_height(text, area.width - 1), 2);
    struct pen pen = pen_at(&app->theme, area.top + area.height - height, area.width);
    pen.x = 1;
    return pen_advise(pen, STYLE_WARM, height, text);
}

static void draw_hotspots(void *state, struct app *app, struct area area)
{
    struct hotspots *view = state;
    bool empty = !view->list.result.rows.count ||
                 amount_is_empty(view->list.result.whole[app->query.ranked]);
    if ((view->steps.count || view->list.filter.text[0]) && area.height > 3) {
        draw_trail(view, pen_at(&app->theme, area.top++, area.width));
        area.height--;
    }
    if (empty && area.height > 3) {
        char text[512];
        struct pen pen = pen_at(&app->theme, area.top, area.width);
        explain_emptiness(view, app, text, sizeof text);
        pen.x = 1;
        int taken = pen_advise(pen, STYLE_STRONG, 2, text);
        area.top += taken;
        area.height -= taken;
    }
    area.height -= diagnosis_draw(app, &view->findings, area);
    if (area.height > 8 && percent_of(view->list.result.truncated_period,
                                      view->list.result.whole[app->query.ranked].period) >= 10)
        area.height -= draw_truncation(app, area);
    hotspot_table_draw(app, &app->query, &view->list.result, &view->list.scroller, area);
}

static void describe_caveats(const struct hotspots *view, const struct app *app, char *text,
                             size_t size)
{
    const struct result *result = &view->list.result;
    uint64_t whole = result->whole[app->query.ranked].period;
    double stackless = percent_of(result->stackless_period, whole);
    double truncated = percent_of(result->truncated_period, whole);
    text[0] = '\0';
    if (result->idle_period)
        text_append(text, size, "  idle hidden (i)");
    if (stackless >= 1 && result->stackless_period < whole && stacks_came_later(app))
        text_append(text, size, "  total leaves out %.0f%% from before stacks", stackless);
    else if (stackless >= 1)
        text_append(text, size, "  %.0f%% without stacks", stackless);
    if (truncated >= 1)
        text_append(text, size, "  %.0f%% of stacks truncated", truncated);
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct hotspots *view = state;
    const struct row *row = current_row(view);
    char caveats[128];
    if (app->typing) {
        field_draw(&view->list.filter, pen, "filter:");
        return;
    }
    describe_caveats(view, app, caveats, sizeof caveats);
    struct pen right = *pen;
    pen->end = right.x = MAX(pen->end - (int)strlen(caveats) - 1, 0);
    pen_text(&right, STYLE_FAINT, caveats);
    if (row && grouping_has(&app->query.grouping, SORT_SYMBOL))
        draw_function_status(pen, &app->session->names, row->sample.function);
}

static void highlight_row(void *state, struct app *app, struct series_request *request)
{
    const struct row *row = current_row(state);
    const struct grouping *grouping = &app->query.grouping;
    if (!row)
        return;
    if (grouping_has(grouping, SORT_SYMBOL) && !grouping_has_scope(grouping, OF_SAMPLE) &&
        (app->query.children == CHILDREN_RANKED || amount_is_empty(row->self[app->query.ranked])))
        request->part_function = row->sample.function + 1;
    else
        request->part = zoom_to_row((struct zoom){0}, grouping, row->key);
}

static struct zoom zoom_of_row(struct app *app, const struct row *row)
{
    struct zoom zoom = app->query.selection.zoom;
    for (size_t i = 0; i < app->query.grouping.count; i++)
        zoom_narrow(&zoom, &app->session->profile, row->sample, app->query.grouping.keys[i]);
    return zoom;
}

static void take_step(struct hotspots *view, struct app *app, int cause, struct zoom zoom,
                      const char *label)
{
    const struct row *row = current_row(view);
    struct step step = {app->query.selection.zoom, app->query.grouping,
                        row ? row->key : view->list.cursor, cause, ""};
    text_copy(step.label, sizeof step.label, label);
    ARRAY_PUSH(view->steps, step);
    app->query.selection.zoom = zoom;
    view->list.follows_row = false;
    view->list.filter.text[0] = '\0';
}

static void step_back(struct hotspots *view, struct app *app)
{
    struct step step = ARRAY_LAST(view->steps);
    view->steps.count--;
    step.zoom.hide_idle = app->query.selection.zoom.hide_idle;
    app->query.selection.zoom = step.zoom;
    app->query.grouping = step.grouping;
    view->list.cursor = step.cursor;
    view->list.follows_row = true;
}

/* A row can span threads or objects: the heaviest of them is meant. */
static struct row_sample heaviest_in_row(struct app *app, const struct row *row, enum sort_key key)
{
    struct query query = app->query;
    query.selection.zoom = zoom_of_row(app, row);
    query.grouping = (struct grouping){{key}, 1};
    query.children = CHILDREN_OFF;
    query.search = NULL;
    query.percent_limit = 0;
    CLEANUP(result_free) struct result result;
    query_run(&app->session->profile, &query, &result);
    return result.rows.count ? result.rows.items[0]->sample : row->sample;
}

static KEY_ACTION(zoom_in)
{
    struct hotspots *view = state;
    struct profile *profile = &app->session->profile;
    const struct row *row = current_row(view);
    struct zoom zoom = app->query.selection.zoom;
    int cause = key->code;
    if (view->steps.count && ARRAY_LAST(view->steps).cause == cause) {
        step_back(view, app);
    } else if (cause == 'K') {
        zoom.kernel_only = true;
        take_step(view, app, cause, zoom, "the kernel");
    } else if (row) {
        enum sort_key by = key->code == 'd' ? SORT_DSO : SORT_TID;
        struct row_sample sample = heaviest_in_row(app, row, by);
        AUTO_FREE char *label = caption_text(sample_caption(profile, sample, by));
        zoom_narrow(&zoom, profile, sample, by);
        take_step(view, app, key->code, zoom, label);
        if (grouping_has(&app->query.grouping, by))
            app->query.grouping = by_function;
    }
}

/* Into a function: its callers and callees. Into anything else: its functions. */
static KEY_ACTION(drill_down)
{
    struct hotspots *view = state;
    const struct grouping *grouping = &app->query.grouping;
    const struct row *row = current_row(view);
    if (!row)
        return;
    struct zoom zoom = zoom_of_row(app, row);
    if (grouping_has(grouping, SORT_SYMBOL)) {
        callers_open(app, row->sample.function, zoom);
        return;
    }
    AUTO_FREE char *label = caption_text(
        sample_caption(&app->session->profile, row->sample, grouping->keys[grouping->count - 1]));
    zoom_clear(&zoom, SORT_SYMBOL);
    take_step(view, app, CODE_ENTER, zoom, label);
    app->query.grouping = by_function;
}

static uint32_t function_of(struct app *app, const struct row *row)
{
    bool is_function = grouping_has(&app->query.grouping, SORT_SYMBOL);
    return (is_function ? row->sample : heaviest_in_row(app, row, SORT_SYMBOL)).function;
}

static KEY_ACTION(annotate_row)
{
    const struct row *row = current_row(state);
    if (row)
        annotate_open(app, function_of(app, row), zoom_of_row(app, row));
}

static KEY_ACTION(measure_row)
{
    const struct row *row = current_row(state);
    if (row)
        calls_measure(app, function_of(app, row));
}

/* Of the row that the user has chosen, and else of all. */
static KEY_ACTION(show_data)
{
    const struct hotspots *view = state;
    const struct row *row = current_row(view);
    if (row && view->list.follows_row && grouping_has(&app->query.grouping, SORT_SYMBOL) &&
        row->self[app->query.ranked].samples)
        data_open_in(app, zoom_of_row(app, row), row->sample.function);
    else
        data_view.open(app);
}

static KEY_ACTION(name_row)
{
    const struct row *row = current_row(state);
    if (row)
        whole_name_open(app, function_of(app, row));
}

KEY_ACTION(hotspots_mark_baseline)
{
    struct hotspots *view = app->views.items[0].state;
    if (view != state)
        refresh_hotspots(view, app);
    app_mark_baseline(app, &app->query, key->code == 'b' ? &view->list.result : NULL);
}

/* A label is offered only where it tells something that the other choices do not. */
static bool is_worth_offering(const struct grouping *choice, struct app *app)
{
    struct profile *profile = &app->session->profile;
    enum sort_key key = choice->keys[0];
    if (grouping_equal(choice, &app->options->query.grouping))
        return true;
    if (key == SORT_POOL)
        return task_key_count_values(key, profile) < task_key_count_values(SORT_COMM, profile);
    return (key != SORT_SERVICE && key != SORT_CONTAINER && key != SORT_POD && key != SORT_HOST) ||
           task_key_count_values(key, profile) > 1;
}

static KEY_ACTION(next_grouping)
{
    struct hotspots *view = state;
    struct grouping choices[] = {
        by_function,
        {{SORT_DSO}, 1},
        {{SORT_PID}, 1},
        {{SORT_TID}, 1},
        {{SORT_COMM}, 1},
        {{SORT_POOL}, 1},
        {{SORT_SERVICE}, 1},
        {{SORT_CONTAINER}, 1},
        {{SORT_POD}, 1},
        {{SORT_HOST}, 1},
        {{SORT_PID, SORT_DSO, SORT_SYMBOL}, 3},
        {{SORT_SYMBOL, SORT_SRCLINE}, 2},
        app->options->query.grouping,
    };
    size_t count = COUNT_OF(choices);
    size_t next = 0;
    for (size_t i = 0; i + 1 < COUNT_OF(choices); i++)
        if (grouping_equal(&choices[i], &app->options->query.grouping))
            count = COUNT_OF(choices) - 1;
    for (size_t i = 0; i < count; i++)
        if (grouping_equal(&choices[i], &app->query.grouping))
            next = (i + 1) % count;
    while (!is_worth_offering(&choices[next], app))
        next++;
    app->query.grouping = choices[next];
    view->list.follows_row = false;
    char titles[96] = "";
    for (size_t i = 0; i < choices[next].count; i++)
        text_append(titles, sizeof titles, "%s%s", i ? ", " : "",
                    sort_keys[choices[next].keys[i]].title);
    app_say(app, "grouped by %s", titles);
}

static KEY_ACTION(type_filter)
{
    app->typing = true;
}

static KEY_ACTION(toggle_idle)
{
    app->query.selection.zoom.hide_idle ^= true;
}

static KEY_ACTION(undo_step)
{
    struct hotspots *view = state;
    if (view->list.filter.text[0])
        view->list.filter.text[0] = '\0';
    else if (view->steps.count)
        step_back(view, app);
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct hotspots *view = state;
    app->stale |= app->typing;
    return row_list_key(&view->list, &app->typing, key);
}

static void destroy_hotspots(void *state)
{
    struct hotspots *view = state;
    result_free(&view->list.result);
    ARRAY_FREE(view->steps);
    free(view);
}

/* Back at the top, with no zoom. */
static struct hotspots *start_afresh(struct app *app)
{
    struct hotspots *view = app->views.items[0].state;
    app_pop_to_hotspots(app);
    result_free(&view->list.result); /* it has not followed the profile while it was out of sight */
    view->list.result = (struct result){0};
    while (view->steps.count)
        step_back(view, app);
    stop_replacing_dashboard(view, app);
    view->list.follows_row = false;
    view->list.filter.text[0] = '\0';
    app->stale = true;
    return view;
}

void hotspots_narrow(struct app *app, struct zoom zoom, const char *label)
{
    struct hotspots *view = start_afresh(app);
    zoom.hide_idle = app->query.selection.zoom.hide_idle;
    take_step(view, app, 0, zoom, label);
    app->query.grouping = by_function;
}

void hotspots_group_by(struct app *app, enum sort_key key, const struct view_type *tab)
{
    struct hotspots *view = start_afresh(app);
    view->replaces_dashboard = true;
    view->own_grouping = app->query.grouping;
    app->query.grouping = (struct grouping){{key}, 1};
    app->tab = tab;
}

static void return_to_hotspots(struct app *app)
{
    app_pop_to_hotspots(app);
    app->tab = &hotspots_view;
    app->stale = true;
}

void hotspots_create(struct app *app)
{
    app_push(app, &hotspots_view, memory_zeroed(1, sizeof(struct hotspots)));
}

static const struct binding bindings[] = {
    {"\n", 0, drill_down, "Enter", "callers; open the row", NULL},
    {"a", 0, annotate_row, "a", "source, then machine code", NULL},
    {"u", 0, measure_row, "u", "measure its calls, or stop", NULL},
    {"D", 0, show_data, "D", "the data that it touches", NULL},
    {"x", 0, name_row, "x", "the whole name", NULL},
    {"s", 0, next_grouping, "s", "group by object, process...", NULL},
    {"/", 0, type_filter, "/", "filter by name or expression", NULL},
    {"d", 0, zoom_in, "d", "zoom to the row's object", NULL},
    {"t", 0, zoom_in, "t", "zoom to the row's thread", NULL},
    {"K", 0, zoom_in, "K", "zoom to the kernel", NULL},
    {"i", 0, toggle_idle, "i", "show or hide idle CPUs", NULL},
    {"bB", 0, hotspots_mark_baseline, "b B", "mark a baseline; drop it", NULL},
    {"\033", 0, undo_step, NULL, NULL, NULL},
    {0},
};

static const struct hint hints[] = {
    {"\n", "callers", CODE_ENTER},
    {"a", "annotate", 'a'},
    {"u", "calls", 'u'},
    {"^", "peak", '^'},
    {"[ ]", "time", '['},
    {"/", "filter", '/'},
    {"1-9", "event", '\t'},
    {"e", "add event", 'e'},
    {"D", "data", 'D'},
    {"p", "processes", 'p'},
    {"F", "flame", 'F'},
    {"L", "lanes", 'L'},
    {"s", "group", 's'},
    {"b", "baseline", 'b'},
    {"g", "stacks", 'g'},
    {"w", "window", 'w'},
    {"f", "freeze", 'f'},
    {"z", "zero", 'z'},
    {"d", "object", 'd'},
    {"t", "thread", 't'},
    {"K", "kernel", 'K'},
    {"P", "save", 'P'},
    {"?", "help", '?'},
    {"q", "quit", 'q'},
    {0},
};

const struct view_type hotspots_view = {.name = "Hotspots",
                                        .key = 'o',
                                        .short_name = "Hot",
                                        .summary = "the busiest functions",
                                        .open = return_to_hotspots,
                                        .refresh = refresh_hotspots,
                                        .draw = draw_hotspots,
                                        .status = draw_status,
                                        .highlight = highlight_row,
                                        .describe = describe_hotspots,
                                        .destroy = destroy_hotspots,
                                        .input = take_input,
                                        .bindings = bindings,
                                        .hints = hints};
