/* Opens each view on top of the others. A view has a file of its own. */
#pragma once

#include "ui/app.h"

void hotspots_open(struct app *app);
void picker_open(struct app *app);
void help_open(struct app *app);
void save_open(struct app *app);
