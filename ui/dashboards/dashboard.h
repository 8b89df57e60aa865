/* What the Processes and CPUs views share: counts that run while the view is open, and a sorted
 * table of it. The main thread. */
#pragma once

#include "ui/app.h"
#include "ui/dashboards/figures.h"

struct dashboard {
    struct app *app;
    struct live_counts live;
    struct notes notes;
    struct figures figures;
    struct count_table count_table;
    bool table_is_fresh;               /* the profile changes far more often than the live counts */
    struct dashboard_choices *choices; /* the app's, so that they outlast the view */
    struct scroller scroller;
    bool follows_row; /* until the user moves it, the cursor stays at the top */
    uint64_t cursor;
    struct field filter;
    bool whole_cores; /* what it counts means nothing for one SMT thread */
    uint32_t cgroup;  /* the one that was opened, plus one */
};

/* Replaces every view but the hotspots. False, with a message, if nothing can be counted. */
bool dashboard_open(struct app *app, const struct view_type *type, bool by_cpu);
/* Reads the counters now if the first tick is still to come, so that a saved file has counts. */
void dashboard_need_counts(struct dashboard *view);

/* For the views' tables of functions. */
void dashboard_refresh(void *state, struct app *app);
void dashboard_tick(void *state, struct app *app);
void dashboard_status(void *state, struct app *app, struct pen *pen);
void dashboard_describe(void *state, struct app *app, struct view_contents *contents);
bool dashboard_input(void *state, struct app *app, const struct key *key);
void dashboard_destroy(void *state);

/* For their tables of bindings. */
KEY_ACTION(dashboard_sort);
KEY_ACTION(dashboard_change_layout);
KEY_ACTION(dashboard_toggle_topdown);
KEY_ACTION(dashboard_zero);
KEY_ACTION(dashboard_back);

/* NULL if there are no rows. */
const struct count_row *dashboard_row(const struct dashboard *view);
/* The tabs of the layouts, and a summary on their right, if there is room. Returns what is left. */
struct area dashboard_draw_top(struct dashboard *view, struct area area, const char *summary);
/* Says so if a table's counts are scaled. */
void dashboard_draw_share(const struct count_table *count_table, struct pen *pen);

/* clang-format off */
#define DASHBOARD_BINDINGS \
    {"<>", CODE_COLUMN_TITLE, dashboard_sort, "< >", "sort by another column", NULL}, \
    {"", CODE_LEFT, dashboard_sort, NULL, NULL, NULL}, \
    {"", CODE_RIGHT, dashboard_sort, NULL, NULL, NULL}, \
    {"r", 0, dashboard_sort, "r", "reverse the order", NULL}, \
    {"M", 0, dashboard_toggle_topdown, "M", "top-down, or the usual counts", NULL}, \
    {"z", 0, dashboard_zero, NULL, NULL, NULL}, \
    {"\033", 0, dashboard_back, NULL, NULL, NULL}
/* clang-format on */
