/* What the views share, and the small table of functions that makes a view. The main thread. */
#pragma once

#include "count/energy.h"
#include "count/frequency.h"
#include "query/baseline.h"
#include "ui/ui.h"
#include "ui/widgets/widgets.h"

struct app;

/* On the key bar. Those that come first stay longest as the screen narrows. */
struct hint {
    const char *keys, *label; /* "\n" stands for the Enter key's glyph */
    enum action action;       /* of a click */
};

struct view_type {
    /* Reads the session again. Results that point into it are stale until then. May be NULL. */
    void (*refresh)(void *view, struct app *app);
    void (*draw)(void *view, struct app *app, struct area area);
    /* The line above the key bar. May be NULL. */
    void (*status)(void *view, struct app *app, struct pen *pen);
    /* False leaves the key to the app. */
    bool (*key)(void *view, struct app *app, const struct key *key);
    void (*destroy)(void *view);
    const struct hint *hints; /* to one with NULL keys */
    /* At each refresh, for every open view, whether or not it is on the screen. May be NULL. */
    void (*tick)(void *view, struct app *app);
};

struct view {
    const struct view_type *type;
    void *state;
};

/* A part of the screen that a click acts on. */
struct button {
    int y, x, end;
    struct key key;
};

/* How a dashboard was left. */
struct dashboard_choices {
    bool made;
    int layout;
    int sorted; /* a figure, or -1 for the ids */
    bool reversed;
    bool topdown;
};

struct app {
    struct session *session;
    const struct ui_options *options;
    struct theme theme;
    ARRAY(struct view) views; /* the last is on the screen; the first is the hotspot table */
    ARRAY(struct button) buttons;

    struct query query; /* the events on the screen, and the selection that all views share */
    uint16_t ranked_event;
    size_t first_tab; /* of the sampled events, when they are more than fit */
    struct baseline baseline;
    struct zoom baseline_zoom;
    bool ranks_total;
    bool has_stacks; /* some samples do, even if no more are taken */
    bool frozen, quitting;
    bool stale; /* the view must be refreshed before it is used */

    enum action tab; /* the key of the main view that is open */
    struct dashboard_choices dashboards[2];
    const struct notes *view_notes; /* that a dashboard has to tell; or NULL */
    uint64_t tick_due_ns;           /* for a tick before the next refresh; or 0 */

    char message[1100];
    enum style message_style;
    uint64_t message_until_ns;

    double own_cpu_percent; /* negative until it is known */
    uint64_t own_cpu_ns, own_cpu_read_ns;
    int target_threads;
    struct energy_gauge energy;
    struct frequency_gauge frequency;
};

void app_push(struct app *app, const struct view_type *type, void *state);
void app_pop(struct app *app);
void app_pop_to_hotspots(struct app *app);
void app_say(struct app *app, const char *format, ...) PRINTF_LIKE(2);
void app_complain(struct app *app, const struct error *error);

void app_rank_by(struct app *app, uint16_t event);
/* Brings `query` up to date with the session's events and stacks. */
void app_sync_query(struct app *app);
/* Makes what a pen has drawn since `x` stand for a key. */
void app_add_button(struct app *app, const struct pen *pen, int x, enum action action,
                    wchar_t character);

/* The keys that work in every view. */
void app_act(struct app *app, const struct key *key);
/* Those that work on a function. False for any other. */
bool app_act_on_function(struct app *app, const struct key *key, uint32_t function,
                         struct zoom zoom);
/* Whether a baseline was marked with this query's rows, zoom and ranked event. */
bool app_baseline_applies(const struct app *app, const struct query *query);
