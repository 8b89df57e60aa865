/* The call trees of two profiles as one, matched by name. It outlives them. A zeroed one is empty.
 * The reader's thread. */
#pragma once

#include "query/names/namesakes.h"

struct change_node {
    struct change_key {
        uint32_t parent, name; /* NO_ID for the root, which is the first */
    } key;
    uint32_t depth;
    struct amount totals[2]; /* with its callees, on each side */
};

struct change_tree {
    TABLE(struct change_node) nodes; /* each after its parent */
    struct pool names;
};

struct change_side {
    int index;
    double scale;      /* of its periods */
    bool has_commands; /* as the first frames */
};

void change_tree_add(struct change_tree *tree, struct names *names,
                     const struct namesakes *namesakes, const struct paths *paths,
                     struct change_side side);
void change_tree_free(struct change_tree *tree);
