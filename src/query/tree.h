/* The call tree behind a flame graph. Only nodes that are wide enough to draw are opened, so it
 * costs little more with any number of stacks. The reader's thread. */
#pragma once

#include "query/traces.h"

struct tree_node {
    uint32_t frame; /* see traces.h; NO_ID for the root */
    uint32_t parent, depth;
    uint32_t first_child, child_count; /* in order of name, so that they keep their places */
    struct amount total;
    uint64_t self_period;
    uint64_t left_period; /* where it starts, from the left of the root */
};

struct tree_request {
    bool inverted;         /* from the leaves to their callers */
    double least_share;    /* of the focus, from 0 to 1; a narrower node is left out */
    const uint32_t *focus; /* frames from below the root; what lies off this path is left out */
    size_t focus_length;
};

struct tree {
    ARRAY(struct tree_node) nodes; /* the root first, and then level by level */
    uint32_t focus;                /* the last node of that path that exists */
};

void tree_build(struct profile *profile, const struct traces *traces,
                const struct tree_request *request, struct tree *tree);
void tree_free(struct tree *tree);
/* What other traces weigh at each of its nodes. The caller frees that. */
uint64_t *tree_weigh(const struct tree *tree, const struct traces *traces, bool inverted);
/* NULL if it has none of that frame, or that is too narrow. */
const struct tree_node *tree_child(const struct tree *tree, const struct tree_node *node,
                                   uint32_t frame);
