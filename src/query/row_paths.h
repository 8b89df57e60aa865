/* The stacks behind each row of a result: those of its own samples, and with totals the parts of
 * those that pass through it. The reader's thread. Valid until the profile changes. */
#pragma once

#include "query/query.h"

struct row_path {
    uint32_t row; /* in the result's `all` */
    uint32_t length;
    const uint32_t *functions; /* the leaf first */
    struct amount amount;
};

struct row_paths {
    struct pool stacks;
    ARRAY(struct row_path) list; /* by row */
};

/* Of a stack that passes through a row, `downward` keeps what that calls, and else its callers. */
void row_paths_collect(struct profile *profile, const struct query *query,
                       const struct result *result, bool downward, struct row_paths *paths);
/* Gives the first of a row's, and their number. */
struct row_path *row_paths_of(const struct row_paths *paths, uint32_t row, size_t *count);
void row_paths_free(struct row_paths *paths);
