/* The distinct call paths of one event, by function: what folded stacks and call trees are made
 * of. The reader's thread. Valid until the profile changes. */
#pragma once

#include "query/selection.h"

struct path {
    const char *comm;
    const uint32_t *functions; /* the leaf first */
    size_t length;
    struct amount amount;
};

struct paths {
    struct pool keys; /* functions, tagged with the command's name */
    ARRAY(struct path) list;
};

void paths_collect(struct profile *profile, const struct selection *selection, uint16_t event,
                   struct paths *paths);
void paths_free(struct paths *paths);
