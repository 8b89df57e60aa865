#include "ui/app.h"

#include <stdarg.h>

#include "base/clock.h"
#include "base/text.h"
#include "ui/views/stacks.h"

#define MESSAGE_NS (4 * NS_PER_S)

void app_push(struct app *app, const struct view_type *type, void *state)
{
    struct session *session = app->session;
    if (type->needs_stacks && session->stacks == STACKS_OFF && session_can(session, CAN_SAMPLE))
        app_set_stacks(app, true);
    app->typing = false;
    ARRAY_PUSH(app->views, (struct view){type, state});
    app->stale = true;
}

void app_pop(struct app *app)
{
    struct view view = ARRAY_LAST(app->views);
    app->views.count--;
    app->typing = false;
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
    vsnprintf(app->message.text, sizeof app->message.text, format, arguments);
    va_end(arguments);
    app->message.style = STYLE_ACCENT;
    app->message.until_ns = clock_now_ns() + MESSAGE_NS;
}

bool app_require(struct app *app, enum source_ability ability)
{
    struct error error;
    if (session_require(app->session, ability, &error))
        return true;
    app_say(app, "%s", error.cause);
    return false;
}

bool app_awaits_name(struct app *app, uint32_t function)
{
    const struct names *names = &app->session->names;
    bool loading = names->functions.items[function].loading;
    if (loading)
        app_say(app, "the names of %s are still being read", names_object(names, function));
    return loading;
}

void app_complain(struct app *app, const struct error *error)
{
    app_say(app, "%s%s%s", error->cause, error->fix[0] ? "; " : "", error->fix);
    app->message.style = STYLE_HOT;
    app->message.until_ns += 2 * MESSAGE_NS;
}

size_t app_list_events(const struct app *app, uint16_t ids[MAX_EVENTS], size_t *count)
{
    *count = profile_event_ids(&app->session->profile, ids, MAX_EVENTS);
    *count = MIN(*count, MAX_EVENTS);
    const struct view_type *top = ARRAY_LAST(app->views).type;
    bool shows_table = app->views.count - (top->is_overlay || top->is_help) == 1;
    if (grouping_is_of_tasks(&app->query.grouping) && shows_table)
        *count +=
            profile_process_event_ids(&app->session->profile, ids + *count, MAX_EVENTS - *count);
    for (size_t i = 0; i < *count; i++)
        if (ids[i] == app->ranked_event)
            return i;
    return 0;
}

void app_read_time(struct app *app, struct wanted_time wanted)
{
    struct error error;
    if (!session_read_time(app->session, wanted, &error))
        app_complain(app, &error);
}

/* Only reading tells how long its steps are, and a time that they widen has another strip. */
static void read_history(struct app *app)
{
    struct wanted_time wanted = {0};
    if (app->baseline.time_was_chosen)
        wanted.compared = app->baseline.time;
    for (int pass = 0; app->time.window == WINDOW_RANGE && pass < 2; pass++) {
        app->query.selection.range = wanted.shown = app->time.range;
        wanted.around = strip_time(app);
        app_read_time(app, wanted);
        app->time.range = timeline_snap(&app->session->profile.timeline, wanted.shown);
        if (time_range_length_ns(app->time.range) > 2 * time_range_length_ns(wanted.shown))
            app->strip.axis.count = 0;
    }
    if (app->time.window != WINDOW_RANGE)
        app_read_time(app, wanted);
}

static void sync_time(struct app *app)
{
    const struct profile *profile = &app->session->profile;
    enum window window = app->time.window;
    if (session_can(app->session, CAN_SPAN_DAYS))
        read_history(app);
    struct time_range range = window == WINDOW_RANGE
                                  ? timeline_snap(&profile->timeline, app->time.range)
                                  : (struct time_range){0};
    app->query.selection.range = window == WINDOW_RECENT ? profile_recent(profile) : range;
    session_latest(app->session)->timeline.kept = range;
}

void app_sync_query(struct app *app)
{
    sync_time(app);
    uint16_t ids[MAX_EVENTS] = {0};
    size_t count;
    size_t ranked = app_list_events(app, ids, &count);
    struct query *query = &app->query;
    app->ranked_event = ids[ranked];
    size_t first_tab = ranked - ranked % QUERY_MAX_EVENTS;
    query->event_count = MIN(count - first_tab, QUERY_MAX_EVENTS);
    memcpy(query->events, ids + first_tab, query->event_count * sizeof *ids);
    query->ranked = ranked - first_tab;

    struct error error;
    if (!session_aim_stacks(app->session, app->ranked_event, &query->selection.zoom, &error))
        app_complain(app, &error);
    query->selection.of_stacks_only = stacks_came_later(app);
    query->children = !app_has_stacks(app)                     ? CHILDREN_OFF
                      : app->ranks_total                       ? CHILDREN_RANKED
                      : app->options->children == CHILDREN_OFF ? CHILDREN_OFF
                                                               : CHILDREN_SHOWN;
}

void app_rank_by(struct app *app, uint16_t event)
{
    app->time.peaks.times.count = 0;
    app->ranked_event = event;
    app_sync_query(app);
    app->stale = true;
}

void app_add_button(struct app *app, const struct pen *pen, int x, struct key key)
{
    ARRAY_PUSH(app->buttons.list, (struct button){pen->y, x, pen->x, key});
}

void app_set_stacks(struct app *app, bool on)
{
    struct error error;
    if (session_set_stacks(app->session, on, &error))
        app_say(app, "%s",
                !on                       ? "stacks are off"
                : app_shows_the_past(app) ? "stacks are on for the samples to come"
                                          : "stacks are on: total includes what a function calls");
    else
        app_complain(app, &error);
}

double app_seconds(const struct app *app, uint32_t event)
{
    const struct profile *profile = &app->session->profile;
    return profile_seconds(profile, app->query.selection.range,
                           profile->events.items[event].since_ns);
}

struct rate_unit app_rate_unit(const struct app *app, uint16_t event)
{
    return rate_unit_of(&app->session->profile.events.items[event], app->meters.frequency.mean_mhz);
}

bool app_baseline_applies(const struct app *app, const struct query *query)
{
    return baseline_column(&app->baseline.shares, app->ranked_event) >= 0 &&
           grouping_equal(&app->baseline.shares.grouping, &query->grouping) &&
           zoom_equal(&app->baseline.zoom, &query->selection.zoom);
}

void app_mark_baseline(struct app *app, const struct query *query, const struct result *result)
{
    baseline_free(&app->baseline.shares);
    app->baseline.shares = (struct baseline){0};
    app->baseline.time = (struct time_range){0};
    if (!result)
        return;
    baseline_take(&app->baseline.shares, &app->session->profile, query, result, NULL);
    app->baseline.time = profile_clip(&app->session->profile, query->selection.range);
    app->baseline.time_was_chosen = app->time.window == WINDOW_RANGE;
    app->baseline.zoom = query->selection.zoom;
    app_say(app, "change is now counted from here; B drops the baseline");
}
