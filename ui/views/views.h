/* Opens each view on top of the others. A view has a file of its own. */
#pragma once

#include "ui/app.h"

struct account;
struct dashboard;
struct count_table;

void hotspots_open(struct app *app);
/* These two close every other view. Esc undoes a narrowing. */
void hotspots_narrow(struct app *app, struct zoom zoom, const char *label);
void hotspots_group_by(struct app *app, enum sort_key key);
/* Once sampling is over, these two group the hotspots instead. */
void processes_open(struct app *app);
void cpus_open(struct app *app);
void process_detail_open(struct app *app, struct dashboard *dashboard, struct account *process);
void callers_open(struct app *app, uint32_t function, struct zoom zoom);
void annotate_open(struct app *app, uint32_t function, struct zoom zoom);
void whole_name_open(struct app *app, uint32_t function);
/* Closes every other view. */
void flame_open(struct app *app);
void picker_open(struct app *app);
void help_open(struct app *app);
/* Saves the rows of a table, which the view below keeps fresh; or with NULL, the hotspots. */
void save_open(struct app *app, const struct count_table *count_table);
