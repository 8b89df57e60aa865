/* The views, and how one opens another on top of itself. Each has a file of its own. */
#pragma once

#include "ui/app.h"

struct account;
struct dashboard;

extern const struct view_type hotspots_view, processes_view, cpus_view, flame_view, lanes_view;
extern const struct view_type waits_view, heap_view, calls_view, data_view, branches_view;

/* Whether one of the main views has a tab just now. */
bool view_is_offered(const struct app *app, const struct view_type *view);

/* The view at the bottom, which is never closed. */
void hotspots_create(struct app *app);
/* These two close every other view. Esc undoes a narrowing. */
void hotspots_narrow(struct app *app, struct zoom zoom, const char *label);
void hotspots_group_by(struct app *app, enum sort_key key, const struct view_type *tab);
/* The lanes of the CPUs, under another view's tab. */
void lanes_open_cpus(struct app *app, const struct view_type *tab);
/* For a view whose event would go with it. */
void flame_open_above(struct app *app);
void wait_detail_open(struct app *app, uint16_t event, struct zoom zoom);
/* With NULL, in the zoom that there is. */
void heap_open_in(struct app *app, const struct zoom *zoom);
/* The Data view for one function, on top of the others. */
void data_open_in(struct app *app, struct zoom zoom, uint32_t function);
/* `type` is a value of SORT_TYPE. */
void layout_open(struct app *app, struct zoom zoom, uint32_t type);
void sharing_open(struct app *app, struct zoom zoom);
/* The functions and lines that a zoom's samples fell in. */
void users_open(struct app *app, struct zoom zoom, const char *label);
void process_detail_open(struct app *app, struct dashboard *dashboard, struct account *process);
void process_heap_open(struct app *app, const struct account *process);
void callers_open(struct app *app, uint32_t function, struct zoom zoom);
void annotate_open(struct app *app, uint32_t function, struct zoom zoom);
/* Starts to measure its calls, or stops; or says why it has none. */
void calls_measure(struct app *app, uint32_t function);
void whole_name_open(struct app *app, uint32_t function);
KEY_ACTION(hotspots_mark_baseline); /* from any view */
KEY_ACTION(picker_open);
KEY_ACTION(columns_open); /* from the Processes view */
KEY_ACTION(help_open);
KEY_ACTION(save_open);
KEY_ACTION(go_to_time_open);

/* For a prompt over another view. Its state begins with that one. */
void overlay_refresh(void *state, struct app *app);
void overlay_draw(void *state, struct app *app, struct area area);
