/* The top of the screen: the target and the figures, the event tabs, and the notes. */
#pragma once

#include "ui/app.h"

/* Returns the rows that it took. */
int header_draw(struct app *app, struct area screen);
/* Reads the figures that cost a system call. Once a refresh. */
void header_measure(struct app *app);
