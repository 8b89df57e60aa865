/* Waits for keys, signals and batches, and draws when one of them changes something. */
#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/thread.h"
#include "base/user/calendar.h"
#include "calls/live_calls.h"
#include "event/tracing.h"
#include "ui/background_jobs.h"
#include "ui/bindings.h"
#include "ui/frame.h"
#include "ui/header.h"
#include "ui/meters.h"
#include "ui/saving.h"
#include "ui/terminal.h"
#include "ui/time_keys.h"
#include "ui/views/views.h"

enum { WATCH_KEYS = SESSION_DESCRIPTORS, WATCH_SIGNALS, WATCH_OUTPUT, WATCH_JOBS, WATCH_COUNT };

static void refresh_if_stale(struct app *app)
{
    if (!app->stale)
        return;
    app->stale = false;
    app_sync_query(app);
    struct view view = ARRAY_LAST(app->views);
    if (view.type->refresh)
        view.type->refresh(view.state, app);
}

static void dispatch(struct app *app, struct key key)
{
    buttons_press(&app->buttons, &key);
    if (!key.code)
        return;
    if (key.code != CODE_RELEASE)
        app->message.until_ns = 0;
    refresh_if_stale(app);
    if (!time_take_mouse(app, &key))
        bindings_dispatch(app, &key);
}

static void take_signal(struct app *app)
{
    struct signalfd_siginfo signal;
    if (read(app->options->signals, &signal, sizeof signal) != sizeof signal)
        return;
    if (signal.ssi_signo == SIGTSTP)
        terminal_suspend();
    else if (signal.ssi_signo == SIGWINCH || signal.ssi_signo == SIGCONT)
        terminal_resize();
    else if (signal.ssi_signo != SIGPIPE && signal.ssi_signo != SIGXFSZ)
        app->quitting = true;
    if (app->quitting)
        terminal_stop_waiting();
}

static bool tick_if_due(struct app *app, unsigned news)
{
    bool early = app->tick_due_ns && clock_now_ns() >= app->tick_due_ns;
    if (early || (news & NEWS_END))
        app->tick_due_ns = 0;
    /* Counters run on, so the first tick after a freeze has all of its time. */
    if (app_is_frozen(app) || (!early && !(news & (NEWS_REFRESH | NEWS_END))))
        return false;
    ARRAY_EACH(view, app->views) {
        if (view->type->tick)
            view->type->tick(view->state, app);
    }
    return true;
}

/* Returns whether they have changed by more than their counts. */
static bool take_calls(struct app *app)
{
    struct error error;
    if (!app->calls)
        return false;
    size_t notes = app->calls->table.notes.list.count;
    app->calls->has_ended = !session_can(app->session, CAN_MEASURE_CALLS);
    enum call_news news = live_calls_update(app->calls, app_is_frozen(app), &error);
    const struct notes *now = &app->calls->table.notes;
    app->stale |= news != NO_CALL_NEWS && app->tab == &calls_view;
    if (news == CALLS_REFUSED)
        app_complain(app, &error);
    else if (now->list.count > notes && app->tab != &calls_view)
        app_say(app, "%s", ARRAY_LAST(now->list).text);
    return news >= CALLS_CHANGED || (news && app->calls->has_ended);
}

/* Returns whether the screen should be drawn. */
static bool take_news(struct app *app)
{
    const struct profile *profile = &app->session->profile;
    size_t sweeps = profile->names->sweeps;
    unsigned news = session_update(app->session);
    savings_advance(app, false);
    if (news & NEWS_END && app->time.window == WINDOW_RECENT)
        app->time.window = WINDOW_SINCE_START;
    if (news & NEWS_NAMES || profile->names->sweeps != sweeps) {
        series_free(&app->strip.series);
        series_free(&app->meters.load);
    }
    /* Until the first refresh is due, every batch is worth showing. */
    bool warming_up = !app_is_frozen(app) && (news & NEWS_SAMPLES) && !(news & NEWS_REFRESH) &&
                      profile->end_ns - ARRAY_LAST(profile->events).since_ns < profile->refresh_ns;
    if (news & NEWS_REFRESH && !app_is_frozen(app))
        header_measure(app);
    bool due = tick_if_due(app, news) || (news & NEWS_NAMES) || warming_up;
    app->stale |= due || profile->names->sweeps != sweeps;
    due |= background_jobs_collect(app);
    return take_calls(app) || due;
}

static bool is_leaving(const struct app *app)
{
    return app->quitting || app->time.returns_to_live || app->time.earlier.end_ns;
}

/* Returns whether the screen should be drawn. */
static bool wait_and_handle(struct app *app, int keyboard)
{
    struct output_log *log = app->options->log;
    struct pollfd watched[WATCH_COUNT];
    uint64_t deadline_ns = session_watch(app->session, watched);
    const uint64_t own_deadlines_ns[] = {app->message.until_ns, app->tick_due_ns,
                                         app->calls ? app->calls->due_ns : 0,
                                         app->live ? clock_now_ns() + NS_PER_S : 0};
    for (size_t i = 0; i < COUNT_OF(own_deadlines_ns); i++)
        deadline_ns = clock_earlier_deadline(deadline_ns, own_deadlines_ns[i]);
    watched[WATCH_KEYS] = (struct pollfd){keyboard, POLLIN, 0};
    watched[WATCH_SIGNALS] = (struct pollfd){app->options->signals, POLLIN, 0};
    watched[WATCH_OUTPUT] = (struct pollfd){log ? output_log_descriptor(log) : -1, POLLIN, 0};
    watched[WATCH_JOBS] =
        (struct pollfd){app->jobs.list.count || app->calls ? app->jobs.bell : -1, POLLIN, 0};
    int ready = poll(watched, WATCH_COUNT, clock_timeout_ms(deadline_ns));

    if (app->live)
        session_update(app->live);
    if (watched[WATCH_OUTPUT].revents)
        output_log_read(log);
    if (watched[WATCH_SIGNALS].revents)
        take_signal(app);
    if (watched[WATCH_KEYS].revents & (POLLHUP | POLLERR | POLLNVAL))
        app->quitting = true;
    for (struct key key; watched[WATCH_KEYS].revents && !is_leaving(app) && key_read(&key);)
        dispatch(app, key);
    if (app->quitting || (ready == 1 && watched[WATCH_OUTPUT].revents &&
                          !(deadline_ns && clock_now_ns() >= deadline_ns)))
        return false;
    bool message_has_ended = app->message.until_ns && clock_now_ns() >= app->message.until_ns;
    return take_news(app) || (!ready && (!app->calls || message_has_ended)) ||
           watched[WATCH_KEYS].revents || watched[WATCH_SIGNALS].revents;
}

static void tell_of_thaw(struct app *app)
{
    if (!app->time.wants_frozen || app_is_frozen(app))
        return;
    app->time.wants_frozen = false;
    app_say(app, "no longer frozen: %s",
            session_can(app->session, CAN_SAMPLE) ? "this needs new samples or counts"
                                                  : "sampling has ended, and this is all of it");
}

static void app_free(struct app *app)
{
    while (app->views.count)
        app_pop(app);
    live_calls_close(app->calls);
    ARRAY_FREE(app->views);
    ARRAY_FREE(app->buttons.list);
    ARRAY_FREE(app->tables.shown_until_ns);
    ARRAY_FREE(app->savings.waiting);
    ARRAY_FREE(app->dashboards.user_names);
    background_jobs_close(&app->jobs);
    meters_close(&app->meters);
    baseline_free(&app->baseline.shares);
    header_close(&app->header);
    series_free(&app->strip.series);
    ARRAY_FREE(app->time.peaks.times);
}

static bool app_open(struct app *app, struct session *session, const struct ui_options *options,
                     struct error *error)
{
    bool is_live = session_can(session, CAN_SHOW_PRESENT);
    *app = (struct app){.session = session,
                        .options = options,
                        .query = options->query,
                        .ranks_total = options->children == CHILDREN_RANKED,
                        .time.window = is_live ? WINDOW_RECENT : WINDOW_SINCE_START,
                        .tab = &hotspots_view};
    app->jobs.bell = bell_open(error);
    if (app->jobs.bell < 0)
        return false;
    app->can_trace =
        session_can(session, CAN_SAMPLE) && !options->sampling->without_bpf && !tracing_try();
    theme_load(&app->theme);
    header_open(app);
    hotspots_create(app);
    if (options->shows_branches)
        branches_view.open(app);
    return true;
}

static void run_until_leaving(struct app *app, int keyboard)
{
    for (bool draw = true; !is_leaving(app); draw = wait_and_handle(app, keyboard)) {
        if (!draw)
            continue;
        tell_of_thaw(app);
        do { /* a strip of another width needs another time read */
            refresh_if_stale(app);
            frame_draw(app);
        } while (app->stale && session_can(app->session, CAN_SPAN_DAYS));
    }
}

/* The live run goes on behind it. */
static void visit_history(struct app *live, int keyboard)
{
    struct time_range time = live->time.earlier;
    struct ui_options options = *live->options;
    struct error error;
    struct app past;
    live->time.earlier = (struct time_range){0};
    live->stale = true;
    options.query.grouping = live->query.grouping;
    options.shows_branches = false;
    struct session *session = session_open_history_of(live->session, options.store, &error);
    if (session && app_open(&past, session, &options, &error)) {
        past.live = live->session;
        time_go_to(&past, time);
        run_until_leaving(&past, keyboard);
        live->quitting = past.quitting;
        time_return_to_now(live);
        if (!savings_finish(&past, &error))
            app_complain(live, &error);
        app_free(&past);
    } else if (error.code == ENOENT) {
        app_say(
            live, "this run began at %s; `pmutop daemon` keeps what comes before",
            calendar_text(live->session->profile.begin_ns + live->session->origin.to_unix_ns, "%T")
                .text);
    } else {
        app_complain(live, &error);
    }
    session_close(session);
}

bool ui_run(struct session *session, const struct ui_options *options, struct error *error)
{
    CLEANUP(terminal_close) struct terminal terminal = {0};
    struct app app;
    if (!terminal_open(&terminal, error) || !app_open(&app, session, options, error))
        return false;
    if (!time_range_is_all(options->query.selection.range))
        time_go_to(&app, options->query.selection.range);
    while (!app.quitting) {
        run_until_leaving(&app, fileno(terminal.input));
        if (app.time.earlier.end_ns && !app.quitting)
            visit_history(&app, fileno(terminal.input));
    }
    bool saved = savings_finish(&app, error);
    app_free(&app);
    return saved;
}
