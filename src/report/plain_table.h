/* A table of figures and names that a view has worked out, so that it can be saved as it is shown.
 * A zeroed one is empty. One thread. */
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "base/array.h"

struct plain_cell {
    const char *text; /* NULL for a number */
    double number;
};

struct plain_table {
    char title[512];
    ARRAY(const char *) columns;
    ARRAY(struct plain_cell) cells; /* row after row */
    struct arena strings;
};

/* All columns first, and then a cell for each in turn. The texts are copied. */
void plain_table_add_column(struct plain_table *table, const char *name);
void plain_table_add_text(struct plain_table *table, const char *text);
void plain_table_add_number(struct plain_table *table, double number);
void plain_table_free(struct plain_table *table);

void write_table_text(const struct plain_table *table, FILE *out);
void write_table_json(const struct plain_table *table, FILE *out);
void write_table_csv(const struct plain_table *table, FILE *out);
