/* Choosing the time that every view shows, by keys and by the mouse. The main thread. */
#pragma once

#include "ui/app.h"

/* These two take their direction from the key: [ ] and { }. */
KEY_ACTION(time_move);
KEY_ACTION(time_resize);
KEY_ACTION(time_next_peak);
/* From a range back to now, and from there between "recent" and "since the start". */
KEY_ACTION(time_switch_window);
/* The time is since 1970. */
void time_go_to(struct app *app, struct time_range unix_time);
void time_return_to_now(struct app *app);
/* False if the key is no click on the strip, and no end of one. */
bool time_take_mouse(struct app *app, const struct key *key);
