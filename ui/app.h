/* What the views share. The main thread. */
#pragma once

#include "count/energy.h"
#include "count/frequency.h"
#include "query/baseline.h"
#include "query/peaks.h"
#include "query/rates.h"
#include "ui/ui.h"
#include "ui/view.h"

/* How a dashboard was left. */
struct dashboard_choices {
    bool made;
    int layout;
    int sorted; /* a figure, or -1 for the ids */
    bool reversed;
    bool topdown, offers_topdown;
    char columns[512]; /* the titles of those to show; empty for all */
};

enum window { WINDOW_SINCE_START, WINDOW_RECENT, WINDOW_RANGE };

/* The time that every view shows. */
struct chosen_time {
    enum window window;
    struct time_range range;    /* as it was chosen; the query has it in whole steps */
    struct peak_list peaks;     /* that have been visited in a row */
    struct time_range baseline; /* where that was taken */
    bool baseline_was_chosen;   /* then its rows keep their places, though they have gone */
};

struct strip {
    struct series series;
    struct time_axis axis; /* with no columns, it is chosen anew */
    struct area area;      /* where it was drawn, with its axis */
    int left;
    bool is_dragged;
    size_t anchor; /* the column where the drag began */
};

struct failed_save {
    size_t serial; /* from 1 */
    bool file_exists;
    struct error error;
};

struct user_name {
    uid_t user;
    char name[32]; /* its number, until the answer comes */
};

struct app {
    struct session *session;
    const struct ui_options *options;
    struct theme theme;
    ARRAY(struct view) views; /* the last is on the screen; the first is the hotspot table */
    struct buttons buttons;

    struct query query; /* the events on the screen, and the selection that all views share */
    struct chosen_time time;
    struct strip strip;
    struct series load; /* for the meter */
    uint16_t ranked_event;
    size_t first_tab; /* of the sampled events, when they are more than fit */
    struct baseline baseline;
    struct zoom baseline_zoom;
    bool ranks_total;
    bool has_stacks; /* some samples do, even if no more are taken */
    char last_saved[sizeof(struct field)];
    bool wants_frozen; /* the user does, and has not been told that it is over */
    bool typing;       /* into the filter of the view on the screen */
    bool speaks_vi;
    int widest_name;          /* of those that the table has shown */
    bool shows_programs;      /* the table has, and so goes on to */
    struct notes first_notes; /* on the machine and the rights, which leave the screen */
    bool first_notes_have_left;
    bool quitting;
    bool stale; /* the view must be refreshed before it is used */

    const struct view_type *tab; /* the main view that is open */
    struct dashboard_choices dashboards[2];
    const struct notes *view_notes; /* that a dashboard has to tell; or NULL */
    uint64_t tick_due_ns;           /* for a tick before the next refresh; or 0 */

    struct live_calls *calls; /* from the first that is measured; or NULL */

    ARRAY(struct errand *) errands; /* under way */
    int errand_bell;
    ARRAY(struct saving *) savings; /* that wait for source lines */
    size_t saves, unsaved;          /* begun, and not yet ended */
    struct failed_save failed_save; /* the last */
    ARRAY(struct user_name) user_names;

    char message[1100];
    enum style message_style;
    uint64_t message_until_ns;

    double own_cpu_percent; /* negative until it is known */
    uint64_t own_cpu_ns, own_cpu_read_ns;
    int target_threads, target_cpus, machine_cpus;
    double load_average;
    struct energy_gauge energy;
    struct frequency_gauge frequency;
};

void app_push(struct app *app, const struct view_type *type, void *state);
void app_pop(struct app *app);
void app_pop_to_hotspots(struct app *app);
void app_say(struct app *app, const char *format, ...) PRINTF_LIKE(2);
void app_complain(struct app *app, const struct error *error);
/* Says so, if a row is not one function yet. A page about it would be empty once it is. */
bool app_awaits_name(struct app *app, uint32_t function);

/* Returns the place of the ranked event among the sampled ones. */
size_t app_list_events(const struct app *app, uint16_t ids[MAX_EVENTS], size_t *count);
void app_rank_by(struct app *app, uint16_t event);
/* Brings `query` up to date with the session's events and stacks. */
void app_sync_query(struct app *app);
/* Makes what a pen has drawn since `x` stand for a key. */
void app_add_button(struct app *app, const struct pen *pen, int x, struct key key);
/* Says why not, if they cannot be. */
void app_set_stacks(struct app *app, bool on);

static inline bool app_is_frozen(const struct app *app)
{
    return app->session->ahead != NULL;
}

/* The dashboards count what happens while they are open, so they cannot show such a time. */
static inline bool app_shows_the_past(const struct app *app)
{
    return app->session->state != SESSION_SAMPLING || app->time.window == WINDOW_RANGE ||
           app_is_frozen(app);
}

/* For how long an event was sampled in the time that the query is about. */
double app_seconds(const struct app *app, uint32_t event);
struct rate_unit app_rate_unit(const struct app *app, uint16_t event);

/* Whether a baseline was marked with this query's rows, zoom and ranked event. */
bool app_baseline_applies(const struct app *app, const struct query *query);
