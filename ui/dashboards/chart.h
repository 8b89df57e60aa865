/* The figures of one row over the last minute, as a grid of charts. The main thread. */
#pragma once

#include "ui/dashboards/figures.h"
#include "ui/widgets/pen.h"

/* As many of the figures as fit, from `first` on. `subject` goes after the first one's title. */
void charts_draw(const struct theme *theme, struct area area, const struct figures *figures,
                 size_t first, const struct count_table *count_table, size_t position,
                 const char *subject);
