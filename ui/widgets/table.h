/* The one drawer of tables: fits the columns to the screen, and draws their titles and the rows
 * that are in view. The main thread. */
#pragma once

#include "ui/widgets/widgets.h"

enum { MOST_COLUMNS = 56 };

struct column;

/* Takes the column's width and a space, as pen_cell() does. */
typedef void cell_drawer(const void *context, const struct column *column, size_t row,
                         struct pen *pen);

#define CELL_DRAWER(name)                                                                          \
    static void name(const void *context, const struct column *column, size_t row, struct pen *pen)

struct column {
    cell_drawer *draw;
    struct column_size {
        int least, most; /* its width, without the space after it */
        int priority;    /* 0 is the last to go */
        int growth;      /* its share of the spare width */
    } size;
    size_t which; /* for a drawer that serves several columns */
    char title[72];
    enum alignment alignment; /* of the title */
    bool shares_title;        /* the title of the column before reaches over this one */
    struct key click;         /* on the title */
    int width;                /* from table_fit(); 0 if it does not fit */
};

/* A zeroed one has no columns. */
struct table {
    struct column columns[MOST_COLUMNS];
    size_t count;
};

/* The column that it returns is aligned to the right, and a click on it does nothing. */
struct column *table_add_column(struct table *table, cell_drawer *draw, const char *title,
                                struct column_size size);
/* One of text, which stands at the left. */
void table_add_text(struct table *table, cell_drawer *draw, size_t which, const char *title,
                    struct column_size size);
void table_fit(struct table *table, int width);

struct table_rows {
    const void *context; /* for the drawers */
    size_t count;
    struct scroller *scroller;
};

void table_draw(const struct table *table, struct table_rows rows, const struct theme *theme,
                struct buttons *buttons, struct area area);
