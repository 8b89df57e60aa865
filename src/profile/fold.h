/* Makes a full store smaller without losing a sample. The coldest go first: stacks keep only their
 * leaf, sites lose their fine labels and their process and thread ids, and then sites join the
 * overflow. */
#pragma once

#include "profile/store.h"
#include "profile/timeline.h"

/* The new id for each old one. A site that is in use has one; a cell or a stack may have NO_ID. */
struct renumbering {
    uint32_t *sites, *cells, *stacks;
};

struct fold_limits {
    size_t bytes;            /* about */
    struct step_span recent; /* what ran then counts for more, as it is on the screen */
    bool drops_unused;       /* sites and cells that have no samples */
};

/* Rebuilds the store. The caller frees the renumbering. */
void store_fold(struct store *store, struct fold_limits limits, struct renumbering *renumbering);
void renumbering_free(struct renumbering *renumbering);
