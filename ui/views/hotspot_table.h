/* Draws the rows of a query: its columns, and how they give way as the screen narrows. */
#pragma once

#include "ui/app.h"

void hotspot_table_draw(struct app *app, const struct query *query, const struct result *result,
                        struct scroller *scroller, struct area area);
