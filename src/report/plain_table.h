/* A table of figures and names, and the one writer of such tables as text, JSON and CSV. A view or
 * a report fills it in. A zeroed one is empty. One thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/array.h"

struct json_t;

enum {
    IN_TEXT = 1,
    IN_JSON = 2,
    IN_CSV = 4,
    IN_DATA = IN_JSON | IN_CSV,
    IN_ALL = IN_TEXT | IN_DATA
};

struct plain_column {
    const char *name;
    unsigned formats;  /* that have it */
    const char *title; /* in text; NULL for the name */
    int width;         /* in text: on the right, one space after the last. 0 fits it to its cells */
    bool is_exact;     /* in CSV, its numbers have all of their digits, and not four decimals */
};

struct plain_cell {
    enum {
        CELL_EMPTY,  /* "-" in text, and null in JSON */
        CELL_ABSENT, /* the same, but JSON lacks the member */
        CELL_TEXT,
        CELL_NUMBER,
        CELL_COUNT,
        CELL_FLAG,
        CELL_JSON,
    } kind;
    const char *text; /* of any other kind too: what text shows in place of its value; or NULL */
    union {
        double number;
        uint64_t count;      /* or a flag */
        struct json_t *json; /* which the table takes */
    };
};

struct plain_table {
    char title[512];
    ARRAY(struct plain_column) columns;
    ARRAY(struct plain_cell) cells; /* row after row */
    /* Rows that sum up those below them. JSON has those in their "rows". */
    ARRAY(size_t) totals;
    bool has_details; /* then a total stands apart in text, and CSV lacks it */

    /* What stands around the rows, in place of the title; or NULL. The table frees these. */
    char *text_before, *text_after; /* safe for a terminal */
    struct json_t *document;
    const char *rows_name; /* in that */

    struct arena strings;
};

/* All columns first, and then a cell for each in turn. The texts are copied. */
void plain_table_add_columns(struct plain_table *table, const struct plain_column *columns,
                             size_t count);
void plain_table_add_cells(struct plain_table *table, const struct plain_cell *cells, size_t count);
/* For a column that every format has, and its cells. */
void plain_table_add_column(struct plain_table *table, const char *name);
void plain_table_add_text(struct plain_table *table, const char *text);
void plain_table_add_number(struct plain_table *table, double number);
/* Makes the next row a total. */
void plain_table_begin_total(struct plain_table *table);
void plain_table_free(struct plain_table *table);

/* These are empty for NULL, and for a number that is not finite. */
struct plain_cell plain_text(const char *text);
struct plain_cell plain_number(double number, const char *shown);
struct plain_cell plain_count(uint64_t count, const char *shown);
struct plain_cell plain_json(struct json_t *json);

void write_table_text(const struct plain_table *table, FILE *out);
void write_table_json(const struct plain_table *table, FILE *out);
void write_table_csv(const struct plain_table *table, FILE *out);
