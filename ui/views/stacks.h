/* What the views of stacks share. The main thread. */
#pragma once

#include "query/traces.h"
#include "ui/app.h"

/* Those of the ranked event. Samples from before stacks were on are left out, so that they do not
 * pass for functions that nobody calls. Frees what `traces` held. */
void stacks_collect(struct app *app, const struct zoom *zoom, struct traces *traces);
/* Draws a line on why there are none, if that is so. Returns what is left of the area. */
struct area stacks_explain_absence(const struct app *app, const struct traces *traces,
                                   struct area area);
/* Whether the chosen time begins before stacks were turned on. */
bool stacks_came_later(const struct app *app);
