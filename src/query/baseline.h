/* A query's rows, kept by their names, to compare with a later result or with another profile.
 *
 * Rows with the same names add up: two static functions, overloads, or a function and the clones
 * that a compiler made of it. A runtime's functions from different files do not. A baseline owns
 * all that it holds, so it outlives the profile. A zeroed one is empty. The reader's thread. */
#pragma once

#include "query/names/namesakes.h"
#include "query/query.h"

struct baseline_row {
    const char *labels[SORT_KEY_COUNT];   /* in the grouping's order */
    struct amount self[QUERY_MAX_EVENTS]; /* in the query's order */
    uint64_t total_period;                /* of the ranked event */
    unsigned known_ways;
};

struct baseline {
    const struct namesakes *across_runs;
    struct grouping grouping;
    uint16_t events[QUERY_MAX_EVENTS];
    size_t event_count, ranked;
    struct amount whole[QUERY_MAX_EVENTS];
    ARRAY(struct baseline_row) rows;
    struct pool keys; /* a row's labels, each with its zero, under the row's index */
};

/* Takes every row of the result, also those that its limits or its search hide. Within one run,
 * `across_runs` is NULL, and processes and threads are told apart by id. Else it has the functions
 * of both profiles, and all goes by name. */
void baseline_take(struct baseline *baseline, struct profile *profile, const struct query *query,
                   const struct result *result, const struct namesakes *across_runs);
void baseline_free(struct baseline *baseline);

/* The row with the names of a later one, which has the same grouping; NULL if it is new. To compare
 * like with like where names repeat, look it up in a baseline of its own result too. */
const struct baseline_row *baseline_find(const struct baseline *baseline, struct profile *profile,
                                         const struct row *row);
/* The same, for a row of another baseline. */
const struct baseline_row *baseline_counterpart(const struct baseline *baseline,
                                                const struct baseline *other,
                                                const struct baseline_row *row);

/* Which clones a compiler makes, and how it numbers them, changes from one build to the next. */
void baseline_cut_clone_suffix(char *symbol);

/* The column of an event's id, or -1. */
int baseline_column(const struct baseline *baseline, uint16_t event);
/* A row's own share in percent; 0 for NULL. */
double baseline_share(const struct baseline *baseline, const struct baseline_row *row,
                      size_t column);
