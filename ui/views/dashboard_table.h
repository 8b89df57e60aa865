/* Draws the rows of a table: its columns, and how they give way as the screen narrows. */
#pragma once

#include "ui/app.h"
#include "ui/views/figures.h"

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
/* The arguments of a process, each after a space; empty if it has none or is gone. */
void read_arguments(pid_t pid, char *text, size_t size);
