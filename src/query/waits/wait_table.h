/* The places where a target waits, with those that hold it up before those where it only waits for
 * work. The reader's thread. Valid until the profile changes. */
#pragma once

#include "query/query.h"

struct wait_row {
    struct row_key key;
    struct row_sample sample; /* of its heaviest thread */
    struct amount amount;
    uint64_t longest_ns;
    uint32_t threads;
    bool is_idle, is_sampled;
    bool is_of_all; /* functions and processes */
};

struct wait_table {
    struct grouping grouping;
    TABLE(struct wait_row) rows; /* in order, so no longer to be searched */
    uint64_t held_up_ns;         /* in the rows that are not idle */
};

struct wait_query {
    struct selection selection;
    uint16_t event;
    bool by_process;
    const char *search; /* or NULL */
};

void wait_table_build(struct profile *profile, const struct wait_query *query,
                      struct wait_table *table);
void wait_table_free(struct wait_table *table);
