/* Makes a full store smaller without losing a sample. The coldest go first: stacks keep only their
 * leaf, sites lose their fine labels and their process and thread ids, and then sites join the
 * overflow. */
#pragma once

#include "profile/store.h"
#include "profile/timeline.h"

/* The new id for each old one. A site always has one; a cell or a stack may have NO_ID. */
struct renumbering {
    uint32_t *sites, *cells, *stacks;
};

/* Rebuilds the store in about `target_bytes`. What ran in the `recent` steps counts for more, as it
 * is on the screen. The caller frees the renumbering. */
void store_fold(struct store *store, size_t target_bytes, struct step_span recent,
                struct renumbering *renumbering);
void renumbering_free(struct renumbering *renumbering);
