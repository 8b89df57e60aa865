/* Draws the rows of a table: its columns, and how they give way as the screen narrows. */
#pragma once

#include "ui/app.h"
#include "ui/dashboards/figures.h"

/* `sorted` is a figure, or -1 for the ids. A click on a title gives CODE_COLUMN_TITLE with that
 * as its choice. */
void dashboard_table_draw(struct app *app, const struct count_table *count_table,
                          const struct figures *figures, int sorted, struct scroller *scroller,
                          struct area area);

struct place_text {
    char text[48];
};
/* "3" for a CPU, "S0-C3" for a core, "S0" for a socket. */
struct place_text row_place_text(const struct count_table *count_table,
                                 const struct count_row *row);

/* The titles of the columns that the user can choose, with commas between them. */
void dashboard_table_list_columns(const struct figures *figures, char *text, size_t size);
bool dashboard_table_shows(const struct app *app, const struct count_table *count_table,
                           const struct figures *figures, const char *title);
