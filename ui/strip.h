/* The strip under the tabs: the ranked event over time, with the chosen time and the cursor's row
 * marked. The main thread. */
#pragma once

#include "ui/view.h"

struct strip {
    struct series series;
    struct time_axis axis; /* with no columns, it is chosen anew */
    struct area area;      /* where it was drawn, with its axis */
    int left;
    size_t width; /* in columns, as it was last drawn */
    bool is_dragged;
    size_t anchor; /* the column where the drag began */
};

/* Sets the app's axis even where there is no room to draw. Returns the rows taken from `top` on. */
int strip_draw(struct app *app, struct view view, int top, struct area screen);
/* The time that it will show next, if the screen stays as wide. */
struct time_range strip_time(struct app *app);
/* How high a value stands in one row of cells, as a glyph. `eighths` may be beyond that row. */
const char *strip_glyph(const struct theme *theme, int eighths);
