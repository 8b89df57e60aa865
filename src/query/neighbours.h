/* One function between its callers and its callees. The reader's thread. */
#pragma once

#include "query/traces.h"

struct neighbour {
    uint32_t function;
    uint64_t period; /* of the stacks that have this call; recursion counts once */
    uint64_t self_period, total_period; /* of the function, wherever it is called from */
};

struct neighbour_list {
    ARRAY(struct neighbour) list; /* heaviest first */
};

struct neighbours {
    struct neighbour centre;
    struct neighbour_list callers, callees;
};

void neighbours_find(const struct profile *profile, const struct traces *traces, uint32_t function,
                     struct neighbours *neighbours);
void neighbours_free(struct neighbours *neighbours);
