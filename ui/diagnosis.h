/* The line of diagnosis below the hotspots. The main thread. */
#pragma once

#include "session/diagnosis/findings.h"
#include "ui/app.h"

/* The most telling one, if there is any, takes the area's last row, so that no other row moves.
 * Returns the rows taken. */
int diagnosis_draw(struct app *app, const struct findings *findings, struct area area);
