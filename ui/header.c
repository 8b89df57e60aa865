#include "ui/header.h"

#include <signal.h>

#include "base/user/calendar.h"
#include "ui/views/views.h"

/* For how long the notes stay that were there from the start. */
#define FIRST_NOTES_NS (10 * NS_PER_S)

enum { ROOM_FOR_METER = 22 };

void header_open(struct app *app)
{
    app->header.own_cpu_percent = -1;
    if (session_can(app->session, CAN_SHOW_PRESENT))
        notes_add_new(&app->header.first_notes, &app->session->notes);
    meters_measure(app);
}

void header_close(struct header *header)
{
    notes_free(&header->first_notes);
}

void header_measure(struct app *app)
{
    const struct target *target = &app->session->target;
    uint64_t cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    uint64_t now_ns = clock_now_ns();
    if (app->header.own_cpu_read_ns)
        app->header.own_cpu_percent =
            percent_of(cpu_ns - app->header.own_cpu_ns, now_ns - app->header.own_cpu_read_ns);
    app->header.own_cpu_ns = cpu_ns;
    app->header.own_cpu_read_ns = now_ns;
    if (session_can(app->session, CAN_SAMPLE)) {
        energy_gauge_read(&app->meters.energy, &app->session->catalog);
        frequency_gauge_read(&app->meters.frequency);
    }
    meters_measure(app);
    struct task_status status;
    bool one_process = target_is_tree(target) && target->roots.count == 1 && !target->descendants;
    app->header.target_threads =
        one_process && procfs_status(target->roots.items[0].id, &status) ? status.threads : 0;
}

enum { MOST_FIGURES = 6 };

struct figure {
    char text[64];
    enum style style;
};

static void describe_range(const struct app *app, struct figure *figure)
{
    const struct profile *profile = &app->session->profile;
    struct time_range range = profile_clip(profile, app->query.selection.range);
    uint64_t age_s =
        (profile->end_ns - MIN(range.end_ns, profile->end_ns) + NS_PER_S / 2) / NS_PER_S;
    figure->style = STYLE_BADGE;
    text_format(figure->text, sizeof figure->text, " %s",
                text_duration(time_range_length_ns(range)).text);
    if (session_can(app->session, CAN_SPAN_DAYS))
        text_append(figure->text, sizeof figure->text, " from %s ",
                    calendar_text(range.begin_ns, "%b %-d %T").text);
    else if (!session_can(app->session, CAN_SAMPLE))
        text_append(figure->text, sizeof figure->text, " from %.2f s ",
                    seconds_from_ns(range.begin_ns - profile->begin_ns));
    else if (age_s)
        text_append(figure->text, sizeof figure->text, ", %s ago ",
                    text_duration(age_s * NS_PER_S).text);
    else
        text_append(figure->text, sizeof figure->text, ", just now ");
}

static void describe_window(const struct app *app, double seconds, struct figure *figure)
{
    int whole = (int)(seconds + 0.5);
    *figure = (struct figure){"recent", STYLE_PLAIN};
    if (app->time.window == WINDOW_RANGE)
        describe_range(app, figure);
    if (app->time.window != WINDOW_SINCE_START)
        return;
    const char *since = session_can(app->session, CAN_SHOW_PRESENT) ? "since start " : "";
    if (session_can(app->session, CAN_SPAN_DAYS))
        text_format(figure->text, sizeof figure->text, "%s to %s",
                    text_duration((uint64_t)(seconds * (double)NS_PER_S)).text,
                    calendar_text(app->session->profile.end_ns, "%b %-d %T").text);
    else if (seconds < 10)
        text_format(figure->text, sizeof figure->text, "%s%.1f s", since, seconds);
    else
        text_format(figure->text, sizeof figure->text, "%s%d:%02d", since, whole / 60, whole % 60);
}

static void count_sample(void *total, uint32_t site, struct amount amount)
{
    (void)site;
    *(uint64_t *)total += amount.samples;
}

/* In order of importance. */
static size_t list_figures(const struct app *app, struct figure figures[MOST_FIGURES])
{
    const struct profile *profile = &app->session->profile;
    struct time_range range = app->query.selection.range;
    double seconds = profile_seconds(profile, range, 0);
    bool is_range = app->time.window == WINDOW_RANGE;
    bool sampling = session_can(app->session, CAN_SAMPLE) && !is_range;
    uint64_t lost = 0;
    uint64_t samples = 0;
    ARRAY_EACH(event, profile->events) {
        lost += is_range ? 0 : event->lost;
        samples += time_range_is_all(range) ? event->total.samples : 0;
    }
    if (!time_range_is_all(range))
        profile_each_site(profile, range, count_sample, &samples);
    struct step_span span =
        is_range ? timeline_steps_in(&profile->timeline, range) : (struct step_span){0};
    STEPS_EACH(step, span)
        lost += step->lost;
    describe_window(app, seconds, &figures[0]);
    for (size_t i = 1; i < MOST_FIGURES; i++)
        figures[i].style = STYLE_FAINT;
    figures[2].style = lost ? STYLE_HOT : STYLE_FAINT;
    if (sampling && seconds > 0)
        samples = (uint64_t)((double)samples / seconds + 0.5);
    text_format(figures[1].text, sizeof figures[1].text, "%s samples%s", text_grouped(samples).text,
                sampling ? "/s" : "");
    text_format(figures[2].text, sizeof figures[2].text, "lost %s", text_grouped(lost).text);
    text_format(figures[3].text, sizeof figures[3].text, "own cpu %.1f%%",
                app->header.own_cpu_percent);
    size_t count = sampling && app->header.own_cpu_percent >= 0 ? 4 : 3;
    const double *watts = app->meters.energy.watts;
    if (sampling && watts[ENERGY_PACKAGE] > 0)
        text_format(figures[count++].text, sizeof figures->text, "%.0f W",
                    watts[ENERGY_PACKAGE] + watts[ENERGY_DRAM]);
    if (sampling && app->meters.frequency.mean_mhz > 0)
        text_format(figures[count++].text, sizeof figures->text, "%.1f GHz",
                    app->meters.frequency.mean_mhz / 1000);
    return count;
}

static void draw_figures(const struct app *app, struct pen pen)
{
    struct figure figures[MOST_FIGURES];
    size_t count = list_figures(app, figures);
    size_t shown = 0;
    int width = 0;
    for (; shown < count && pen.x + width + (int)strlen(figures[shown].text) + 3 <= pen.end;
         shown++)
        width += (int)strlen(figures[shown].text) + 3;
    pen.x = pen.end - width + 2;
    for (size_t i = 0; i < shown; i++) {
        if (i)
            pen_format(&pen, STYLE_FAINT, " %s ", app->theme.glyphs->dot);
        pen_text(&pen, figures[i].style, figures[i].text);
    }
}

/* Of those that usually end a program; else NULL. */
static const char *signal_name(int signal)
{
#define NAMED(name) [name] = #name
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
        NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGSYS)};
#undef NAMED
    return (size_t)signal < COUNT_OF(names) ? names[signal] : NULL;
}

static void describe_state(const struct app *app, char *text, size_t size)
{
    const struct session *session = app->session;
    const struct command *command = &session->target.command;
    if (session_can(session, CAN_SAMPLE))
        text_copy(text, size, app_is_frozen(app) ? " frozen " : "");
    else if (app->live)
        text_copy(text, size, " history ");
    else if (session->state != SESSION_TARGET_EXITED)
        text_copy(text, size, session_can(session, CAN_SHOW_PRESENT) ? " finished " : "");
    else if (command->signal && signal_name(command->signal))
        text_format(text, size, " exited on %s ", signal_name(command->signal));
    else if (command->signal)
        text_format(text, size, " exited on signal %d ", command->signal);
    else if (command->status)
        text_format(text, size, " exited with status %d ", command->status);
    else
        text_copy(text, size, " exited ");
}

static void draw_title(const struct app *app, struct pen pen)
{
    char state[48];
    char label[200];
    describe_state(app, state, sizeof state);
    text_copy(label, sizeof label, app->session->target.label);
    if (app->header.target_threads > 1 && !state[0] && text_ends_with(label, ")")) {
        label[strlen(label) - 1] = '\0';
        text_append(label, sizeof label, ", %d threads)", app->header.target_threads);
    }
    int end = pen.end;
    pen_text(&pen, STYLE_KEY, " pmutop  ");
    struct figure range = {"", STYLE_PLAIN};
    if (app->time.window == WINDOW_RANGE) /* a long label must not push that off the screen */
        describe_range(app, &range);
    pen.end -= (int)strlen(state) + 1 + (range.text[0] ? (int)strlen(range.text) + 3 : 0);
    pen_text(&pen, STYLE_STRONG, label);
    pen.end = end;
    pen.x += state[0] != '\0';
    pen_text(&pen, STYLE_ALARM_BADGE, state);
    draw_figures(app, pen);
}

static void tab_text(const struct app *app, size_t column, char *text, size_t size)
{
    const struct profile_event *event =
        &app->session->profile.events.items[app->query.events[column]];
    double share = profile_running_share(event);
    text_copy(text, size, event->name);
    if (share < 1)
        text_append(text, size, " (%.0f%%)", 100 * share);
}

/* The first tab to draw, so that the ranked one is whole. */
static size_t first_visible_tab(const struct app *app, int width)
{
    char text[EVENT_NAME_SIZE + 16];
    size_t first = app->query.ranked + 1;
    do {
        tab_text(app, --first, text, sizeof text);
        width -= (int)strlen(text) + 4;
    } while (first && width > 0);
    return width < 0 && first < app->query.ranked ? first + 1 : first;
}

/* Which one cache-misses means. It crowds out other tabs only while that event ranks. */
static void describe_cache(const struct app *app, int width, char *text, size_t size)
{
    const struct session *session = app->session;
    const struct profile_event *events = session->profile.events.items;
    char tab[EVENT_NAME_SIZE + 16];
    bool is_shown = false;
    *text = '\0';
    for (size_t i = 0; i < app->query.event_count; i++) {
        tab_text(app, i, tab, sizeof tab);
        width -= (int)strlen(tab) + 4;
        is_shown |= events[app->query.events[i]].counts_cache;
    }
    if (is_shown && session->origin.missed_cache[0])
        text_format(text, size, " cache: %s", session->origin.missed_cache);
    if ((int)strlen(text) > width && !events[app->query.events[app->query.ranked]].counts_cache)
        *text = '\0';
}

/* Returns where they end. */
static int draw_tabs(struct app *app, struct pen pen)
{
    size_t all = profile_event_ids(&app->session->profile, NULL, 0);
    char more[64] = "";
    char cache[32];
    if (all > app->query.event_count)
        text_format(more, sizeof more, " of %zu (Tab)", all);
    describe_cache(app, pen.end - 1 - (int)strlen(more), cache, sizeof cache);
    text_append(more, sizeof more, "%s", cache);
    pen.end -= (int)strlen(more);
    pen.x = 1;
    for (size_t i = first_visible_tab(app, pen.end - 1); i < app->query.event_count; i++) {
        char text[EVENT_NAME_SIZE + 16];
        int x = pen.x;
        tab_text(app, i, text, sizeof text);
        if (i == app->query.ranked) {
            pen_format(&pen, STYLE_BADGE, "[%zu %s]", i + 1, text);
        } else {
            pen_format(&pen, STYLE_KEY, " %zu", i + 1);
            pen_format(&pen, STYLE_PLAIN, " %s ", text);
        }
        app_add_button(app, &pen, x, (struct key){.code = '1' + (int)i});
    }
    pen.end += (int)strlen(more);
    pen_text(&pen, STYLE_FAINT, more);
    if (app->session->profile.by_wall_time)
        pen_text(&pen, STYLE_WARM, " by wall time");
    return pen.x;
}

/* From the widest to the narrowest. */
enum tab_form { TABS_SPACED, TABS_CLOSE, TABS_SHORT, TABS_OF_KEYS };

/* Empty where the key stands alone. */
static const char *tab_name(const struct app *app, const struct view_type *tab, enum tab_form form)
{
    if (tab == app->tab || form < TABS_SHORT)
        return tab->name;
    return form == TABS_OF_KEYS ? "" : tab->short_name ? tab->short_name : tab->name;
}

static int view_tabs_width(const struct app *app, enum tab_form form)
{
    int gap = form == TABS_SPACED ? 2 : 1;
    int width = -gap;
    for (const struct view_type *const *tab = main_views; *tab; tab++) {
        int name = (int)strlen(tab_name(app, *tab, form));
        width += view_is_offered(app, *tab) ? name + (name ? 2 : 1) + gap : 0;
    }
    return width;
}

/* The open one's brackets take the place of its key, so that the others stay where they are. */
static void draw_view_tabs(struct app *app, enum tab_form form, struct pen *pen)
{
    for (const struct view_type *const *tab = main_views; *tab; tab++) {
        if (!view_is_offered(app, *tab))
            continue;
        const char *name = tab_name(app, *tab, form);
        pen->x += tab == main_views ? 0 : form == TABS_SPACED ? 2 : 1;
        int x = pen->x;
        if (*tab == app->tab) {
            pen_format(pen, STYLE_BADGE, "[%s]", name);
        } else {
            pen_format(pen, STYLE_KEY, "%c", (*tab)->key);
            pen_text(pen, STYLE_FAINT, *name ? ":" : "");
            pen_text(pen, STYLE_PLAIN, name);
        }
        app_add_button(app, pen, x, (struct key){.code = (*tab)->key});
    }
}

static enum tab_form fitting_form(const struct app *app, int room)
{
    enum tab_form form =
        view_tabs_width(app, TABS_SPACED) + 3 * ROOM_FOR_METER <= room ? TABS_SPACED : TABS_CLOSE;
    while (form < TABS_OF_KEYS && view_tabs_width(app, form) > room)
        form++;
    return form;
}

static bool has_faded(const struct app *app, const struct note *note)
{
    ARRAY_EACH(first, app->header.first_notes.list) {
        if (text_equal(first->text, note->text))
            return app->header.first_notes_have_left;
    }
    return false;
}

/* Those on the screen, newest first. */
struct shown_notes {
    struct {
        const char *text;
        int height;
    } items[8];
    size_t count;
    size_t left_out; /* which only the help has */
    int room;
};

/* From the newest. One that has too few rows gives up some of its cause, and never its advice. */
static void choose_notes(const struct app *app, const struct notes *notes, int width,
                         struct shown_notes *shown)
{
    for (size_t i = notes ? notes->list.count : 0; i--;) {
        const struct note *note = &notes->list.items[i];
        bool is_repeated = false;
        for (size_t other = 0; other < shown->count; other++)
            is_repeated |= text_equal(shown->items[other].text, note->text);
        if (is_repeated)
            continue;
        int height = MIN(wrapped_height(note->text, width), shown->room);
        if (has_faded(app, note) || shown->count == COUNT_OF(shown->items) ||
            height < advice_height(note->text, width)) {
            shown->left_out++;
            continue;
        }
        shown->items[shown->count].text = note->text;
        shown->items[shown->count++].height = height;
        shown->room -= height;
    }
}

/* Takes its place from the end of the pen. */
static void draw_left_out(struct app *app, size_t count, struct pen *pen)
{
    char text[32];
    text_format(text, sizeof text, "%zu note%s (?)", count, count == 1 ? "" : "s");
    struct pen own = *pen;
    int x = own.x = pen->end - 1 - (int)strlen(text);
    if (!count || x <= pen->x)
        return;
    pen_text(&own, STYLE_FAINT, text);
    app_add_button(app, &own, x, (struct key){.code = '?'});
    pen->end = x - 1;
}

/* The meter takes the line that has room for it. Returns the rows taken. */
static int draw_tab_lines(struct app *app, struct area screen, size_t notes_left_out)
{
    enum { FEWEST_ROWS_FOR_VIEWS = 16 };
    bool has_line_of_views = screen.height >= FEWEST_ROWS_FOR_VIEWS;
    struct pen views = pen_at(&app->theme, 1, screen.width);
    struct pen events = pen_at(&app->theme, 1 + has_line_of_views, screen.width);
    events.x = draw_tabs(app, events);
    if (!has_line_of_views) {
        enum tab_form form = fitting_form(app, events.end - events.x - 2);
        views.x = events.end - 1 - view_tabs_width(app, form);
        if (views.x > events.x)
            draw_view_tabs(app, form, &views);
        return 1;
    }
    views.x = 1;
    draw_view_tabs(app, fitting_form(app, views.end - 1), &views);
    draw_left_out(app, notes_left_out, &events);
    bool fits_above = views.end - views.x >= MIN(ROOM_FOR_METER, events.end - events.x);
    meters_draw(app, fits_above ? views : events);
    return 2;
}

int header_draw(struct app *app, struct area screen)
{
    struct shown_notes notes = {.room = screen.height / 6};
    app->header.first_notes_have_left |=
        !app_is_frozen(app) &&
        clock_now_ns() > app->session->names.sources.began_ns + FIRST_NOTES_NS;
    if (!ARRAY_LAST(app->views).type->is_help) {
        choose_notes(app, app->view_notes, screen.width - 1, &notes);
        choose_notes(app, &app->session->notes, screen.width - 1, &notes);
    }
    draw_title(app, pen_at(&app->theme, 0, screen.width));
    int top = 1 + draw_tab_lines(app, screen, notes.left_out);
    for (size_t i = notes.count; i--;) {
        struct pen pen = pen_at(&app->theme, top, screen.width);
        pen.x = 1;
        top += pen_advise(pen, STYLE_WARM, notes.items[i].height, notes.items[i].text);
    }
    return top;
}
