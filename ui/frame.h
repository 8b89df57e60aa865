/* The whole screen: header, event tabs, notes, the view, the status line and the key bar. */
#pragma once

#include "ui/app.h"

void frame_draw(struct app *app);
