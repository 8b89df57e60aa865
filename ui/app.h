/* What the views share. The main thread. */
#pragma once

#include "query/baseline.h"
#include "query/peaks.h"
#include "query/rates.h"
#include "session/history/stores.h"
#include "ui/background_jobs.h"
#include "ui/header.h"
#include "ui/meters.h"
#include "ui/saving.h"
#include "ui/strip.h"
#include "ui/ui.h"
#include "ui/user_names.h"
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

/* What outlasts the Processes and CPUs views. */
struct dashboards {
    struct dashboard_choices choices[2]; /* by process, and by CPU */
    ARRAY(struct user_name) user_names;
};

enum window { WINDOW_SINCE_START, WINDOW_RECENT, WINDOW_RANGE };

/* The time that every view shows. */
struct chosen_time {
    enum window window;
    struct time_range range; /* as it was chosen; the query has it in whole steps */
    struct peak_list peaks;  /* that have been visited in a row */
    /* For the loop: a live view is to give way to the history, at this time since 1970. */
    struct time_range earlier;
    bool returns_to_live; /* and this is how the history ends */
    bool wants_frozen;    /* the user does, and has not been told that it is over */
};

/* The shares that change is counted from. */
struct marked_baseline {
    struct baseline shares;
    struct zoom zoom;
    struct time_range time;
    bool time_was_chosen; /* then its rows keep their places, though they have gone */
};

/* What the tables of functions have shown so far. Columns seldom shrink, so as not to jump. */
struct table_widths {
    int widest_name;
    bool shows_programs, has_had_ipc;
    ARRAY(uint64_t) shown_until_ns; /* the column of each event, in the profile's time */
};

/* Above the key bar, for a few seconds. */
struct message {
    char text[1100];
    enum style style;
    uint64_t until_ns;
};

struct app {
    struct session *session;
    struct session *live; /* that goes on behind the history; or NULL */
    const struct ui_options *options;
    struct theme theme;
    bool quitting;

    ARRAY(struct view) views;       /* the last is on the screen; the first is the hotspot table */
    const struct view_type *tab;    /* the main view that is open */
    const struct notes *view_notes; /* that the view has to tell; or NULL */
    uint64_t tick_due_ns;           /* for a tick before the next refresh; or 0 */
    bool stale;                     /* the view must be refreshed before it is used */
    bool typing;                    /* into the view's filter */
    bool can_trace;                 /* BPF is at hand for waits and calls */

    /* What every view shows. */
    struct query query; /* the events on the screen, and the selection */
    uint16_t ranked_event;
    bool ranks_total;
    struct chosen_time time;
    struct marked_baseline baseline;

    /* Each of these belongs to the file that declares or draws it. */
    struct header header;
    struct meters meters;
    struct strip strip;
    struct message message;
    struct buttons buttons;
    struct table_widths tables;
    struct dashboards dashboards;
    struct live_calls *calls; /* from the first that is measured; or NULL */
    struct background_jobs jobs;
    struct savings savings;
};

void app_push(struct app *app, const struct view_type *type, void *state);
void app_pop(struct app *app);
void app_pop_to_hotspots(struct app *app);
void app_say(struct app *app, const char *format, ...) PRINTF_LIKE(2);
void app_complain(struct app *app, const struct error *error);
/* Says why not, if the source cannot. */
bool app_require(struct app *app, enum source_ability ability);
/* Says so, if a row is not one function yet. A page about it would be empty once it is. */
bool app_awaits_name(struct app *app, uint32_t function);

/* Returns the place of the ranked event among the sampled ones. */
size_t app_list_events(const struct app *app, uint16_t ids[MAX_EVENTS], size_t *count);
void app_rank_by(struct app *app, uint16_t event);
/* Has a store read the time that is chosen. */
void app_read_time(struct app *app, struct wanted_time wanted);
/* Brings `query` up to date with the session's events and stacks. */
void app_sync_query(struct app *app);
/* Makes what a pen has drawn since `x` stand for a key. */
void app_add_button(struct app *app, const struct pen *pen, int x, struct key key);
/* Says why not, if they cannot be. */
void app_set_stacks(struct app *app, bool on);

static inline bool app_has_stacks(const struct app *app)
{
    return app->session->stacks != STACKS_OFF;
}

static inline bool app_is_frozen(const struct app *app)
{
    return app->session->ahead != NULL;
}

/* The dashboards count what happens while they are open, so they cannot show such a time. */
static inline bool app_shows_the_past(const struct app *app)
{
    return !session_can(app->session, CAN_COUNT) || app->time.window == WINDOW_RANGE ||
           app_is_frozen(app);
}

/* For how long an event was sampled in the time that the query is about. */
double app_seconds(const struct app *app, uint32_t event);
struct rate_unit app_rate_unit(const struct app *app, uint16_t event);

/* Whether a baseline was marked with this query's rows, zoom and ranked event. */
bool app_baseline_applies(const struct app *app, const struct query *query);
/* From the rows of a query. With NULL, it drops the baseline. */
void app_mark_baseline(struct app *app, const struct query *query, const struct result *result);
