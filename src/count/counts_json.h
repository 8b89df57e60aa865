/* Counts as JSON, and back. One table of fields serves both ways. One thread at a time. */
#pragma once

#include <jansson.h>

#include "count/counts.h"

/* Makes the "metrics" object of one row. */
struct metrics_source {
    json_t *(*describe)(const void *context, const struct counts_part *part); /* NULL: totals */
    const void *context;
};

/* The caller owns the result. */
json_t *counts_to_json(const struct counts *counts, struct metrics_source source);
/* Only "counters" is required. On failure too, the caller frees the counts. */
bool counts_from_json(struct counts *counts, const json_t *document, struct error *error);
