#include "ui/app.h"

#include <stdarg.h>

#include "base/clock.h"
#include "base/text.h"
#include "ui/terminal.h"
#include "ui/views/views.h"

#define MESSAGE_NS (4 * NS_PER_S)

void app_push(struct app *app, const struct view_type *type, void *state)
{
    ARRAY_PUSH(app->views, (struct view){type, state});
    app->stale = true;
}

void app_pop(struct app *app)
{
    struct view view = ARRAY_LAST(app->views);
    app->views.count--;
    view.type->destroy(view.state);
    app->stale = true;
}

void app_pop_to_hotspots(struct app *app)
{
    while (app->views.count > 1)
        app_pop(app);
}

void app_say(struct app *app, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(app->message, sizeof app->message, format, arguments);
    va_end(arguments);
    app->message_style = STYLE_ACCENT;
    app->message_until_ns = clock_now_ns() + MESSAGE_NS;
}

void app_complain(struct app *app, const struct error *error)
{
    app_say(app, "%s%s%s", error->cause, error->fix[0] ? "; " : "", error->fix);
    app->message_style = STYLE_HOT;
    app->message_until_ns += 2 * MESSAGE_NS;
}

/* The place of the ranked event among the sampled ones. */
static size_t list_events(const struct app *app, uint16_t ids[MAX_EVENTS], size_t *count)
{
    *count = session_event_ids(app->session, ids, MAX_EVENTS);
    *count = MIN(*count, MAX_EVENTS);
    for (size_t i = 0; i < *count; i++)
        if (ids[i] == app->ranked_event)
            return i;
    return 0;
}

void app_sync_query(struct app *app)
{
    uint16_t ids[MAX_EVENTS] = {0};
    size_t count;
    size_t ranked = list_events(app, ids, &count);
    struct query *query = &app->query;
    app->ranked_event = ids[ranked];
    app->first_tab = ranked - ranked % QUERY_MAX_EVENTS;
    query->event_count = MIN(count - app->first_tab, QUERY_MAX_EVENTS);
    memcpy(query->events, ids + app->first_tab, query->event_count * sizeof *ids);
    query->ranked = ranked - app->first_tab;

    struct error error;
    if (!session_aim_stacks(app->session, app->ranked_event, &query->selection.zoom, &error))
        app_complain(app, &error);
    app->has_stacks = app->session->stacks != STACKS_OFF;
    query->children = !app->has_stacks                         ? CHILDREN_OFF
                      : app->ranks_total                       ? CHILDREN_RANKED
                      : app->options->children == CHILDREN_OFF ? CHILDREN_OFF
                                                               : CHILDREN_SHOWN;
}

void app_rank_by(struct app *app, uint16_t event)
{
    app->ranked_event = event;
    app_sync_query(app);
    app->stale = true;
}

void app_add_button(struct app *app, const struct pen *pen, int x, enum action action,
                    wchar_t character)
{
    ARRAY_PUSH(app->buttons,
               (struct button){pen->y, x, pen->x, {KEY_IS_OTHER, action, character, 0, 0}});
}

static void choose_event(struct app *app, const struct key *key)
{
    uint16_t ids[MAX_EVENTS];
    size_t count;
    size_t ranked = list_events(app, ids, &count);
    size_t chosen = key->action == ACTION_NEXT_EVENT ? (ranked + 1) % count
                    : key->action == ACTION_PREVIOUS_EVENT
                        ? (ranked + count - 1) % count
                        : app->first_tab + (size_t)(key->character - '1');
    if (chosen < count)
        app_rank_by(app, ids[chosen]);
    else
        app_say(app, "there is no event %c; e adds one", (char)key->character);
}

static void toggle_stacks(struct app *app)
{
    struct error error;
    bool on = app->session->stacks == STACKS_OFF;
    if (session_set_stacks(app->session, on, &error))
        app_say(app, "%s",
                on ? "stacks are on: total includes what a function calls" : "stacks are off");
    else
        app_complain(app, &error);
}

static void act_on_time(struct app *app, enum action action)
{
    enum window *window = &app->query.selection.window;
    if (app->session->state != SESSION_SAMPLING &&
        (action != ACTION_WINDOW || !app->session->sampler)) {
        app_say(app, "nothing is being sampled");
    } else if (action == ACTION_WINDOW) {
        *window = *window == WINDOW_RECENT ? WINDOW_SINCE_START : WINDOW_RECENT;
    } else if (action == ACTION_FREEZE) {
        app->frozen = !app->frozen;
    } else {
        app->frozen = false;
        session_zero(app->session);
        app_say(app, "the counts start from zero");
    }
}

void app_act(struct app *app, const struct key *key)
{
    app->stale = true;
    switch (key->action) {
    case ACTION_CHOOSE_EVENT:
    case ACTION_NEXT_EVENT:
    case ACTION_PREVIOUS_EVENT:
        choose_event(app, key);
        break;
    case ACTION_EVENTS:
        picker_open(app);
        break;
    case ACTION_HELP:
        help_open(app);
        break;
    case ACTION_SAVE:
        save_open(app, NULL);
        break;
    case ACTION_BACK:
        if (app->views.count > 1)
            app_pop(app);
        break;
    case ACTION_HOTSPOTS:
        app_pop_to_hotspots(app);
        break;
    case ACTION_FLAME:
        flame_open(app);
        break;
    case ACTION_PROCESSES:
        processes_open(app);
        break;
    case ACTION_CPUS:
        cpus_open(app);
        break;
    case ACTION_WINDOW:
    case ACTION_FREEZE:
    case ACTION_ZERO:
        act_on_time(app, key->action);
        break;
    case ACTION_STACKS:
        toggle_stacks(app);
        break;
    case ACTION_RANK_TOTAL:
        if (!app->has_stacks)
            toggle_stacks(app);
        app->ranks_total = !app->has_stacks || !app->ranks_total;
        break;
    case ACTION_REDRAW:
        terminal_resize();
        break;
    case ACTION_QUIT:
        app->quitting = true;
        break;
    default:
        break;
    }
}

bool app_act_on_function(struct app *app, const struct key *key, uint32_t function,
                         struct zoom zoom)
{
    if (key->action == ACTION_ANNOTATE)
        annotate_open(app, function, zoom);
    else if (key->action == ACTION_WHOLE_NAME)
        whole_name_open(app, function);
    else
        return false;
    return true;
}

bool app_baseline_applies(const struct app *app, const struct query *query)
{
    return baseline_column(&app->baseline, app->ranked_event) >= 0 &&
           grouping_equal(&app->baseline.grouping, &query->grouping) &&
           zoom_equal(&app->baseline_zoom, &query->selection.zoom);
}
