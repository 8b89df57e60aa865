/* Asks for a time of day, over the view that is to show it. */
#include "base/user/calendar.h"
#include "ui/time_keys.h"
#include "ui/views/views.h"

struct going {
    struct view below; /* first, as an overlay has it */
    struct field time;
};

static void draw_prompt(void *state, struct app *app, struct pen *pen)
{
    const struct going *going = state;
    (void)app;
    field_draw(&going->time, pen, "go to:");
    if (!going->time.text[0])
        pen_text(pen, STYLE_FAINT, " 03:00, yesterday 03:00, -2h, 2026-10-30 18:17:16");
}

/* A time of day alone is the last that there was, and `yesterday` alone the time on the screen. */
static bool read_time(const struct app *app, char *text, uint64_t *time_ns)
{
    const struct session *session = app->session;
    uint64_t to_unix_ns = session->origin.to_unix_ns;
    uint64_t end_ns = session->profile.end_ns + to_unix_ns;
    bool is_time_of_day = !text[strspn(text, "0123456789:")];
    if (text_equal(text, "yesterday") && app->time.window == WINDOW_RANGE) {
        *time_ns = calendar_add_days(app->time.range.begin_ns + to_unix_ns, -1);
        return true;
    }
    if (!calendar_read_time(text, is_time_of_day ? end_ns : clock_read_ns(CLOCK_REALTIME), time_ns))
        return false;
    if (is_time_of_day && *time_ns > end_ns + NS_PER_MINUTE)
        *time_ns = calendar_add_days(*time_ns, -1);
    return true;
}

/* Until a time has been chosen, as much as was typed: a day, a minute or a second. */
static uint64_t length_for(const struct app *app, const char *text)
{
    const char *colon = strchr(text, ':');
    if (colon && strchr(colon + 1, ':'))
        return app->time.window == WINDOW_RANGE
                   ? MIN(time_range_length_ns(app->time.range), NS_PER_MINUTE)
                   : NS_PER_S;
    if (app->time.window == WINDOW_RANGE)
        return time_range_length_ns(app->time.range);
    return colon || strchr("-+@", *text) || text_ends_with(text, "ago") || text_equal(text, "now")
               ? NS_PER_MINUTE
               : NS_PER_DAY;
}

static void go(struct going *going, struct app *app)
{
    struct field typed = going->time;
    char *text = text_trim(typed.text);
    uint64_t time_ns;
    app_pop(app);
    if (*text && read_time(app, text, &time_ns))
        time_go_to(app, (struct time_range){time_ns, time_ns + length_for(app, text)});
    else if (*text)
        app_say(app, "'%s' is not " CALENDAR_EXAMPLES, text);
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct going *going = state;
    if (key->code != CODE_ENTER)
        return field_key(&going->time, key) || key->code != CODE_ESCAPE;
    go(going, app);
    return true;
}

static const struct hint hints[] = {
    {"\n", "go", CODE_ENTER},
    {"Esc", "cancel", CODE_ESCAPE},
    {0},
};

static const struct view_type go_to_time_view = {.takes_text = true,
                                                 .is_overlay = true,
                                                 .refresh = overlay_refresh,
                                                 .draw = overlay_draw,
                                                 .status = draw_prompt,
                                                 .destroy = free,
                                                 .input = take_input,
                                                 .hints = hints};

KEY_ACTION(go_to_time_open)
{
    if (!app->session->origin.has_time_of_day ||
        !timeline_is_kept(&app->session->profile.timeline)) {
        app_say(app, "these samples have no time of day");
        return;
    }
    struct going *going = memory_zeroed(1, sizeof *going);
    going->below = ARRAY_LAST(app->views);
    app_push(app, &go_to_time_view, going);
}
