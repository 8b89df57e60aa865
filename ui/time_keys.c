#include "ui/time_keys.h"

#include "base/user/calendar.h"
#include "ui/views/views.h"

/* A dashboard gives way to the samples of a range, and comes back with the present. */
static void set_window(struct app *app, enum window window)
{
    bool was_past = app_shows_the_past(app);
    app->time.window = window;
    app->stale = true;
    const struct view_type *top = ARRAY_LAST(app->views).type;
    bool has_gone_deeper = top == &hotspots_view
                               ? app->query.selection.zoom.key_count > 0
                               : top->subject != SUBJECT_COUNTS && top != &lanes_view;
    if (app->tab->subject == SUBJECT_COUNTS && !has_gone_deeper &&
        app_shows_the_past(app) != was_past)
        app->tab->open(app);
}

static uint64_t step_ns(const struct app *app)
{
    return timeline_step_ns(&app->session->profile.timeline);
}

/* The time that there is to choose from, in whole steps. */
static struct time_range whole_run(const struct app *app)
{
    const struct profile *profile = &app->session->profile;
    /* A recording's last sample lies at its very end. */
    bool has_sample_at_end = profile->is_recorded && !session_can(app->session, CAN_SPAN_DAYS);
    uint64_t last_ns =
        profile->end_ns - (!has_sample_at_end && profile->end_ns > profile->begin_ns);
    return (struct time_range){time_range_around(profile->begin_ns, step_ns(app)).begin_ns,
                               time_range_around(last_ns, step_ns(app)).end_ns};
}

/* Pushed back into the run where it would leave it. */
static void choose(struct app *app, uint64_t begin_ns, uint64_t length_ns)
{
    struct time_range run = whole_run(app);
    length_ns = time_range_around(MAX(length_ns, 1) - 1, step_ns(app)).end_ns;
    length_ns = MIN(length_ns, time_range_length_ns(run));
    begin_ns = time_range_around(begin_ns, step_ns(app)).begin_ns;
    begin_ns = MIN(MAX(begin_ns, run.begin_ns), run.end_ns - length_ns);
    app->time.range = (struct time_range){begin_ns, begin_ns + length_ns};
    set_window(app, WINDOW_RANGE);
}

static bool has_timeline(struct app *app)
{
    bool is_kept = timeline_is_kept(&app->session->profile.timeline);
    if (!is_kept)
        app_say(app, "these samples have no times");
    return is_kept;
}

void time_return_to_now(struct app *app)
{
    app->time.peaks.times.count = 0;
    app->time.returns_to_live = app->live != NULL;
    if (app->time.window == WINDOW_RANGE)
        set_window(app, session_can(app->session, CAN_SAMPLE) ? WINDOW_RECENT : WINDOW_SINCE_START);
}

KEY_ACTION(time_switch_window)
{
    if (app->time.window == WINDOW_RANGE)
        time_return_to_now(app);
    else if (session_can(app->session, CAN_SHOW_PRESENT))
        set_window(app, app->time.window == WINDOW_RECENT ? WINDOW_SINCE_START : WINDOW_RECENT);
    else
        app_say(app, "this is the whole %s; [ and ] choose a part of it",
                app->session->source->noun);
}

/* The first move takes one column of the strip: the last whole one, or the first. */
static void choose_first_column(struct app *app, bool from_the_end)
{
    const struct profile *profile = &app->session->profile;
    struct time_axis axis = app->strip.axis;
    uint64_t column_ns = MAX(axis.column_ns, step_ns(app));
    uint64_t time_ns =
        from_the_end ? profile->end_ns - MIN(profile->end_ns, column_ns) : profile->begin_ns;
    time_ns = MAX(time_ns, axis.begin_ns);
    choose(app, time_ns - (time_ns - axis.begin_ns) % column_ns, column_ns);
}

/* In the time of a store, whose steps are longer. */
static struct time_range before_the_run(const struct app *app, uint64_t length_ns)
{
    uint64_t end_ns = app->session->profile.begin_ns + app->session->origin.to_unix_ns;
    return (struct time_range){end_ns - MAX(length_ns, NS_PER_MINUTE), end_ns};
}

void time_go_to(struct app *app, struct time_range unix_time)
{
    uint64_t to_unix_ns = app->session->origin.to_unix_ns;
    struct time_range run = {whole_run(app).begin_ns + to_unix_ns,
                             whole_run(app).end_ns + to_unix_ns};
    if (unix_time.begin_ns < run.begin_ns && app->options->store && !app->live) {
        app->time.earlier = unix_time;
        return;
    }
    if (unix_time.end_ns <= run.begin_ns || unix_time.begin_ns >= run.end_ns)
        app_say(app, "this is the nearest: there are samples from %s to %s",
                calendar_plain(run.begin_ns).text, calendar_plain(run.end_ns).text);
    app->time.peaks.times.count = 0;
    struct time_range chosen = time_range_overlap(unix_time, run);
    if (!time_range_length_ns(chosen))
        chosen.end_ns = chosen.begin_ns + time_range_length_ns(unix_time);
    choose(app, chosen.begin_ns - to_unix_ns, time_range_length_ns(chosen));
    app->strip.axis.count = 0;
}

KEY_ACTION(time_move)
{
    struct time_range shown = app->query.selection.range;
    uint64_t length_ns = time_range_length_ns(app->time.range);
    bool back = key->code == '[';
    bool is_live = session_can(app->session, CAN_SAMPLE);
    if (!has_timeline(app))
        return;
    if (app->time.window != WINDOW_RANGE && (back || !is_live))
        choose_first_column(app, back);
    else if (app->time.window != WINDOW_RANGE)
        app_say(app, "this is now; [ goes back");
    else if (back && shown.begin_ns <= whole_run(app).begin_ns && app->options->store && !app->live)
        app->time.earlier = before_the_run(app, length_ns);
    else if (back && shown.begin_ns <= whole_run(app).begin_ns)
        app_say(app, "this is the start");
    else if (back)
        choose(app, shown.begin_ns - MIN(shown.begin_ns, length_ns), length_ns);
    else if (shown.end_ns < whole_run(app).end_ns)
        choose(app, shown.end_ns, length_ns);
    else if (is_live || app->live)
        time_return_to_now(app);
    else
        app_say(app, "this is the end; w shows all");
}

KEY_ACTION(time_resize)
{
    if (!has_timeline(app))
        return;
    const struct profile *profile = &app->session->profile;
    struct time_range shown = app->time.window == WINDOW_RANGE
                                  ? app->query.selection.range
                                  : profile_clip(profile, app->query.selection.range);
    uint64_t before_ns = time_range_length_ns(shown);
    uint64_t length_ns = key->code == '{' ? round_length_below(before_ns - before_ns / 8)
                                          : round_length_above(before_ns + before_ns / 8 + 1);
    uint64_t middle_ns = shown.begin_ns + before_ns / 2 + step_ns(app) / 2;
    choose(app, middle_ns - MIN(middle_ns, MAX(length_ns, step_ns(app)) / 2), length_ns);
    app->strip.axis.count = 0;
    app_sync_query(app);
    if (key->code == '{' &&
        time_range_length_ns(timeline_snap(&profile->timeline, app->time.range)) >= before_ns)
        app_say(app, "this time is kept in steps of %s", text_duration(before_ns).text);
}

static void read_series(struct app *app, struct time_range time, struct series *series)
{
    struct series_request request = {.event = app->ranked_event, .selection = app->query.selection};
    request.selection.range = time;
    request.selection.zoom.hide_idle = request.selection.zoom.hide_idle_waits = true;
    series_update(series, &app->session->profile, &request);
}

/* Who has gone to a time of the history wants the peak there, and not that of the month. */
static bool has_peak_nearby(struct app *app, struct series *series)
{
    if (!session_can(app->session, CAN_SPAN_DAYS) || app->time.window != WINDOW_RANGE ||
        app->time.peaks.times.count)
        return false;
    uint64_t length_ns = time_range_length_ns(app->time.range);
    struct time_range near = {app->time.range.begin_ns -
                                  MIN(app->time.range.begin_ns, 2 * length_ns),
                              app->time.range.end_ns + 2 * length_ns};
    app_read_time(app, (struct wanted_time){.shown = near});
    read_series(app, near, series);
    return peak_find(series, &app->time.peaks, &(struct peak){0});
}

KEY_ACTION(time_next_peak)
{
    struct profile *profile = &app->session->profile;
    struct peak_list *seen = &app->time.peaks;
    CLEANUP(series_free) struct series series = {0};
    struct peak peak;
    if (!has_timeline(app))
        return;
    if (!has_peak_nearby(app, &series)) {
        app_read_time(app, (struct wanted_time){0});
        read_series(
            app, (struct time_range){profile->events.items[app->ranked_event].since_ns, UINT64_MAX},
            &series);
    }
    bool begins_anew = !peak_find(&series, seen, &peak);
    if (begins_anew) {
        seen->times.count = 0;
        if (!peak_find(&series, seen, &peak)) {
            app_say(app, "no peak of %s stands out; [ and ] choose a time",
                    profile->events.items[app->ranked_event].name);
            return;
        }
    }
    ARRAY_PUSH(seen->times, peak.time);
    uint64_t begin_ns = time_range_around(peak.time.begin_ns, step_ns(app)).begin_ns;
    choose(app, begin_ns, peak.time.end_ns - begin_ns);
    app->strip.axis.count = 0;
    struct rate_unit unit = app_rate_unit(app, app->ranked_event);
    app_say(app, "%speak %zu: %s, where %s is usual; ^ goes to the next",
            begins_anew ? "no other stands out, so again " : "", seen->times.count,
            rate_text(unit, peak.rate).text, rate_number(unit, peak.usual_rate).text);
}

static size_t column_at(const struct strip *strip, int x)
{
    return MIN((size_t)MAX(x - strip->left, 0), strip->axis.count - 1);
}

bool time_take_mouse(struct app *app, const struct key *key)
{
    struct strip *strip = &app->strip;
    if (key->code == CODE_CLICK) {
        strip->is_dragged = key->y >= strip->area.top &&
                            key->y < strip->area.top + strip->area.height &&
                            key->x >= strip->left && strip->axis.count;
        strip->anchor = strip->is_dragged ? column_at(strip, key->x) : 0;
    }
    if ((key->code != CODE_CLICK && key->code != CODE_RELEASE) || !strip->is_dragged ||
        !strip->axis.count)
        return key->code == CODE_RELEASE;
    size_t other = key->is_released ? column_at(strip, key->released_x) : strip->anchor;
    struct time_range range = time_range_overlap(
        axis_range(strip->axis, MIN(strip->anchor, other), MAX(strip->anchor, other) + 1),
        whole_run(app));
    strip->is_dragged = !key->is_released;
    if (time_range_length_ns(range))
        choose(app, range.begin_ns, time_range_length_ns(range));
    return true;
}
