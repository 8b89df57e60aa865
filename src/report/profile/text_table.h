/* The table of a text report: its columns, titles and rows. The reader's thread. */
#pragma once

#include "report/report.h"

struct text_table {
    const struct report *report;
    const struct result *result;
    struct text_columns columns;
    int widths[MOST_TEXT_COLUMNS];
    uint64_t running_period; /* of the rows written so far */
    int indent;              /* of the labels */
};

/* It has the labels of the grouping's keys from `first_key` on. */
struct text_table text_table_of(const struct report *report, uint16_t event,
                                const struct result *result, size_t first_key);
void text_table_write_titles(const struct text_table *table, FILE *out);
void text_table_write_row(struct text_table *table, const struct row *row, FILE *out);
