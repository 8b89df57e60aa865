/* The meters in the header: how many CPUs the target keeps busy in the chosen time, and the
 * machine's load. The main thread. */
#pragma once

#include "ui/app.h"

/* At each refresh. */
void meters_measure(struct app *app);
/* At the right end of the pen's line, as many as there is room for. */
void meters_draw(struct app *app, struct pen pen);
