/* The hotspot view: its cursor, grouping, filter and zoom. */
#include "base/clock.h"
#include "base/text.h"
#include "ui/views/hotspot_table.h"
#include "ui/views/views.h"
#include "ui/widgets/function_cells.h"

/* What Esc goes back to. */
struct step {
    struct zoom zoom;
    struct grouping grouping;
    struct row_key cursor;
    enum action cause;
    char label[96]; /* of what was zoomed into */
};

struct hotspots {
    struct result result;
    struct scroller scroller;
    bool follows_row; /* until the user moves it, the cursor stays at the top */
    struct row_key cursor;
    struct field filter;
    bool typing;
    ARRAY(struct step) steps;
};

static const struct grouping by_function = {{SORT_DSO, SORT_SYMBOL}, 2};

static const struct row *current_row(const struct hotspots *view)
{
    size_t cursor = view->scroller.cursor;
    return cursor < view->result.rows.count ? view->result.rows.items[cursor] : NULL;
}

static void refresh_hotspots(void *state, struct app *app)
{
    struct hotspots *view = state;
    app->query.search = view->filter.text;
    app->query.trend_length = app->session->profile.slice_ns ? TREND_SLICES : 0;
    /* Inlined rows have no self, and are not worth every program's DWARF until total ranks. */
    struct query query = app->query;
    query.selection.without_inlined |= app->session->sampler && query.children != CHILDREN_RANKED;
    result_free(&view->result);
    query_run(&app->session->profile, &query, &view->result);
    if (!view->follows_row)
        view->scroller.cursor = 0;
    for (size_t i = 0; view->follows_row && i < view->result.rows.count; i++)
        if (memcmp(&view->result.rows.items[i]->key, &view->cursor, sizeof view->cursor) == 0)
            view->scroller.cursor = i;
    if (view->result.rows.count)
        view->scroller.cursor = MIN(view->scroller.cursor, view->result.rows.count - 1);
}

static void explain_emptiness(const struct hotspots *view, const struct app *app, char *text,
                              size_t size)
{
    const struct session *session = app->session;
    const struct profile_event *event = &session->profile.events.items[app->ranked_event];
    bool sampling = session->state == SESSION_SAMPLING;

    bool recent = app->query.selection.window == WINDOW_RECENT;
    if (view->result.whole[app->query.ranked].samples)
        text_copy(text, size, "No row matches the filter.");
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
    if (recent && event->total.samples && !view->result.whole[app->query.ranked].samples)
        text_append(text, size, " w shows all since the start.");
}

static void draw_trail(const struct hotspots *view, struct pen pen)
{
    pen_text(&pen, STYLE_FAINT, " all");
    ARRAY_EACH(step, view->steps) {
        pen_format(&pen, STYLE_FAINT, " %s ", pen.theme->glyphs->inside);
        pen_text(&pen, STYLE_KEY, step->label);
    }
    if (view->filter.text[0]) {
        pen_format(&pen, STYLE_FAINT, " %s filter ", pen.theme->glyphs->inside);
        pen_text(&pen, STYLE_KEY, view->filter.text);
    }
    pen_text(&pen, STYLE_FAINT, "   Esc goes back");
}

static void draw_hotspots(void *state, struct app *app, struct area area)
{
    struct hotspots *view = state;
    bool empty = !view->result.rows.count || !view->result.whole[app->query.ranked].samples;
    if ((view->steps.count || view->filter.text[0]) && area.height > 3) {
        draw_trail(view, pen_at(&app->theme, area.top++, area.width));
        area.height--;
    }
    if (empty && area.height > 3) {
        char text[512];
        struct pen pen = pen_at(&app->theme, area.top, area.width);
        explain_emptiness(view, app, text, sizeof text);
        pen.x = 1;
        int taken = pen_wrap(pen, STYLE_STRONG, 2, text);
        area.top += taken;
        area.height -= taken;
    }
    if (percent_of(view->result.truncated_period, view->result.whole[app->query.ranked].period) >=
            10 &&
        area.height > 8) {
        struct pen pen = pen_at(&app->theme, area.top + --area.height, area.width);
        pen_format(&pen, STYLE_WARM, " [truncated]: %s", session_truncation_fix(app->session));
    }
    hotspot_table_draw(app, &app->query, &view->result, &view->scroller, area);
}

static void describe_caveats(const struct hotspots *view, const struct app *app, char *text,
                             size_t size)
{
    const struct result *result = &view->result;
    uint64_t whole = result->whole[app->query.ranked].period;
    double stackless = percent_of(result->stackless_period, whole);
    double truncated = percent_of(result->truncated_period, whole);
    text[0] = '\0';
    if (result->idle_period)
        text_append(text, size, "  idle hidden (i)");
    if (stackless >= 1)
        text_append(text, size, "  %.0f%% without stacks", stackless);
    if (truncated >= 1)
        text_append(text, size, "  %.0f%% of stacks truncated", truncated);
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct hotspots *view = state;
    const struct row *row = current_row(view);
    char caveats[128];
    if (view->typing) {
        field_draw(&view->filter, pen, "filter:");
        return;
    }
    describe_caveats(view, app, caveats, sizeof caveats);
    struct pen right = *pen;
    pen->end = right.x = MAX(pen->end - (int)strlen(caveats) - 1, 0);
    pen_text(&right, STYLE_FAINT, caveats);
    if (row && grouping_has(&app->query.grouping, SORT_SYMBOL))
        draw_function_status(pen, app, row->sample.function);
}

static void narrow_by(struct zoom *zoom, struct profile *profile, struct row_sample sample,
                      enum sort_key key)
{
    const struct task *task = &profile->store.tasks.items[sample.task].key;
    if (key == SORT_PID && task->process_serial)
        zoom->process_serial = task->process_serial;
    else if (key == SORT_TID && task->thread_serial)
        zoom->thread_serial = task->thread_serial;
    else if (key == SORT_COMM || key == SORT_PID || key == SORT_TID)
        zoom->comm = pool_intern_string(&profile->names.strings, task->comm) + 1;
    else if (key == SORT_CPU)
        zoom->cpu = sample.cpu + 1U;
    else if (key == SORT_DSO)
        zoom->object = profile->names.functions.items[sample.function].key.object + 1;
    else if (key == SORT_SRCFILE)
        zoom->file = profile->names.lines.items[sample.line].key.file + 1;
    else if (key == SORT_SRCLINE)
        zoom->line = sample.line + 1;
    else
        zoom->function = sample.function + 1;
}

static struct zoom zoom_of_row(struct app *app, const struct row *row)
{
    struct zoom zoom = app->query.selection.zoom;
    for (size_t i = 0; i < app->query.grouping.count; i++)
        narrow_by(&zoom, &app->session->profile, row->sample, app->query.grouping.keys[i]);
    return zoom;
}

static void take_step(struct hotspots *view, struct app *app, enum action cause, struct zoom zoom,
                      const char *label)
{
    const struct row *row = current_row(view);
    struct step step = {app->query.selection.zoom, app->query.grouping,
                        row ? row->key : view->cursor, cause, ""};
    text_copy(step.label, sizeof step.label, label);
    ARRAY_PUSH(view->steps, step);
    app->query.selection.zoom = zoom;
    view->follows_row = false;
    view->filter.text[0] = '\0';
}

static void step_back(struct hotspots *view, struct app *app)
{
    struct step step = ARRAY_LAST(view->steps);
    view->steps.count--;
    step.zoom.hide_idle = app->query.selection.zoom.hide_idle;
    app->query.selection.zoom = step.zoom;
    app->query.grouping = step.grouping;
    view->cursor = step.cursor;
    view->follows_row = true;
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

static void zoom_in(struct hotspots *view, struct app *app, enum action action)
{
    struct profile *profile = &app->session->profile;
    const struct row *row = current_row(view);
    struct zoom zoom = app->query.selection.zoom;
    if (view->steps.count && ARRAY_LAST(view->steps).cause == action) {
        step_back(view, app);
    } else if (action == ACTION_ZOOM_KERNEL) {
        zoom.kernel_only = true;
        take_step(view, app, action, zoom, "the kernel");
    } else if (row) {
        enum sort_key key = action == ACTION_ZOOM_OBJECT ? SORT_DSO : SORT_TID;
        struct row_sample sample = heaviest_in_row(app, row, key);
        AUTO_FREE char *label = label_text(sample_label(profile, sample, key));
        narrow_by(&zoom, profile, sample, key);
        take_step(view, app, action, zoom, label);
        if (grouping_has(&app->query.grouping, key))
            app->query.grouping = by_function;
    }
}

/* Into a function: its callers and callees. Into anything else: its functions. */
static void drill_down(struct hotspots *view, struct app *app)
{
    const struct grouping *grouping = &app->query.grouping;
    const struct row *row = current_row(view);
    if (!row)
        return;
    struct zoom zoom = zoom_of_row(app, row);
    if (grouping_has(grouping, SORT_SYMBOL)) {
        callers_open(app, row->sample.function, zoom);
        return;
    }
    AUTO_FREE char *label = label_text(
        sample_label(&app->session->profile, row->sample, grouping->keys[grouping->count - 1]));
    zoom.function = 0;
    take_step(view, app, ACTION_ENTER, zoom, label);
    app->query.grouping = by_function;
}

static bool act_on_row(const struct hotspots *view, struct app *app, const struct key *key)
{
    const struct row *row = current_row(view);
    if (!row || (key->action != ACTION_ANNOTATE && key->action != ACTION_WHOLE_NAME))
        return false;
    bool is_function = grouping_has(&app->query.grouping, SORT_SYMBOL);
    uint32_t function =
        (is_function ? row->sample : heaviest_in_row(app, row, SORT_SYMBOL)).function;
    return app_act_on_function(app, key, function, zoom_of_row(app, row));
}

static void mark_baseline(const struct hotspots *view, struct app *app, bool marks)
{
    baseline_free(&app->baseline);
    app->baseline = (struct baseline){0};
    if (!marks)
        return;
    baseline_take(&app->baseline, &app->session->profile, &app->query, &view->result,
                  MATCH_WITHIN_RUN);
    app->baseline_zoom = app->query.selection.zoom;
    app_say(app, "change is now counted from these shares; B drops the baseline");
}

static void next_grouping(struct hotspots *view, struct app *app)
{
    struct grouping choices[] = {
        by_function,
        {{SORT_DSO}, 1},
        {{SORT_PID}, 1},
        {{SORT_TID}, 1},
        {{SORT_COMM}, 1},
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
    app->query.grouping = choices[next];
    view->follows_row = false;
    char titles[96] = "";
    for (size_t i = 0; i < choices[next].count; i++)
        text_append(titles, sizeof titles, "%s%s", i ? ", " : "",
                    sort_key_title(choices[next].keys[i]));
    app_say(app, "grouped by %s", titles);
}

static bool take_key(void *state, struct app *app, const struct key *key)
{
    struct hotspots *view = state;
    if (view->typing && filter_key(&view->filter, &view->typing, key)) {
        view->follows_row &= !view->typing;
        app->stale = true;
        return true;
    }
    if (scroller_key(&view->scroller, key, view->result.rows.count)) {
        view->follows_row = current_row(view) && key->action != ACTION_FIRST;
        if (view->follows_row)
            view->cursor = current_row(view)->key;
        return true;
    }
    switch (key->action) {
    case ACTION_FILTER:
        view->typing = true;
        break;
    case ACTION_GROUP:
        next_grouping(view, app);
        break;
    case ACTION_ENTER:
        drill_down(view, app);
        break;
    case ACTION_ZOOM_OBJECT:
    case ACTION_ZOOM_THREAD:
    case ACTION_ZOOM_KERNEL:
        zoom_in(view, app, key->action);
        break;
    case ACTION_HOTSPOTS:
        if (app->tab != ACTION_HOTSPOTS) {
            app->tab = ACTION_HOTSPOTS;
            app->query.grouping = app->options->query.grouping;
            view->follows_row = false;
        }
        break;
    case ACTION_BASELINE:
    case ACTION_NO_BASELINE:
        mark_baseline(view, app, key->action == ACTION_BASELINE);
        break;
    case ACTION_IDLE:
        app->query.selection.zoom.hide_idle ^= true;
        break;
    case ACTION_BACK:
        if (view->filter.text[0])
            view->filter.text[0] = '\0';
        else if (view->steps.count)
            step_back(view, app);
        break;
    default:
        return act_on_row(view, app, key);
    }
    app->stale = true;
    return true;
}

static void destroy_hotspots(void *state)
{
    struct hotspots *view = state;
    result_free(&view->result);
    ARRAY_FREE(view->steps);
    free(view);
}

/* Back at the top, with no zoom. */
static struct hotspots *start_afresh(struct app *app)
{
    struct hotspots *view = app->views.items[0].state;
    app_pop_to_hotspots(app);
    result_free(&view->result); /* it has not followed the profile while it was out of sight */
    view->result = (struct result){0};
    while (view->steps.count)
        step_back(view, app);
    view->follows_row = false;
    view->filter.text[0] = '\0';
    app->stale = true;
    return view;
}

void hotspots_narrow(struct app *app, struct zoom zoom, const char *label)
{
    struct hotspots *view = start_afresh(app);
    zoom.hide_idle = app->query.selection.zoom.hide_idle;
    take_step(view, app, ACTION_PROCESSES, zoom, label);
    app->query.grouping = by_function;
}

void hotspots_group_by(struct app *app, enum sort_key key)
{
    start_afresh(app);
    app->query.grouping = (struct grouping){{key}, 1};
    app->tab = key == SORT_CPU ? ACTION_CPUS : ACTION_PROCESSES;
}

void hotspots_open(struct app *app)
{
    static const struct hint hints[] = {
        {"1-9", "event", ACTION_NEXT_EVENT}, {"e", "add event", ACTION_EVENTS},
        {"\n", "callers", ACTION_ENTER},     {"a", "annotate", ACTION_ANNOTATE},
        {"/", "filter", ACTION_FILTER},      {"p", "processes", ACTION_PROCESSES},
        {"F", "flame", ACTION_FLAME},        {"s", "group", ACTION_GROUP},
        {"b", "baseline", ACTION_BASELINE},  {"g", "stacks", ACTION_STACKS},
        {"w", "window", ACTION_WINDOW},      {"f", "freeze", ACTION_FREEZE},
        {"z", "zero", ACTION_ZERO},          {"d", "object", ACTION_ZOOM_OBJECT},
        {"t", "thread", ACTION_ZOOM_THREAD}, {"k", "kernel", ACTION_ZOOM_KERNEL},
        {"P", "save", ACTION_SAVE},          {"?", "help", ACTION_HELP},
        {"q", "quit", ACTION_QUIT},          {NULL, NULL, ACTION_NONE},
    };
    static const struct view_type type = {refresh_hotspots, draw_hotspots, draw_status, take_key,
                                          destroy_hotspots, hints,         NULL};
    app_push(app, &type, memory_zeroed(1, sizeof(struct hotspots)));
}
