/* The strip of a page: an event over time, with a range to drag. Its script works out the flame
 * graph and the table for the range, from what each frame and each row had in each column. The
 * reader's thread. */
#pragma once

#include "query/series.h"
#include "query/tree.h"
#include "report/report.h"

struct column_amount {
    uint32_t column;
    uint64_t period, total_period, samples; /* a frame has only the first */
};

struct by_column {
    ARRAY(struct column_amount) columns;
};

struct page_strip {
    struct time_axis axis; /* it has no columns if the profile has no timeline */
    struct series_column *columns;
    struct by_column whole;
    /* By a row's index among all, and by a node's. A node's own are those of no child. */
    ARRAY(struct by_column) rows, nodes;
    bool *leads; /* by row: it is among the heaviest of some column */
};

void page_strip_collect(struct page_strip *strip, const struct report *report, uint16_t event,
                        const struct result *result, const struct tree *tree);
void page_strip_free(struct page_strip *strip);

void page_strip_write(const struct page_strip *strip, const struct report *report, uint16_t event,
                      FILE *out);
/* As an attribute of a row or a frame, which the script reads. */
void page_strip_write_amounts(const struct by_column *amounts, FILE *out);
/* Once, after the script of the flame graphs. */
extern const char page_strip_script[];
