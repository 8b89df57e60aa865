/* Shares out the sampled pages of one process among those who hold them.
 *
 * A page that the probes have watched from its fault on belongs to the blocks on it. For any other,
 * the blocks that bursts have found on pages of the same first toucher stand in. Where there are
 * none, the first toucher is all that is known. The pipeline's thread. */
#pragma once

#include "sample/heap/blocks.h"
#include "sample/heap/ledger.h"

struct ownership_rules {
    uint64_t watched_since_ns; /* 0 if calls are being missed */
    uint64_t unproved_ns;      /* a block from then on may yet turn out to be borrowed */
    size_t most_blocks;
};

/* The pages are weighed, and the blocks are sorted and resolved. Marks the needed blocks. */
void owners_estimate(struct pages *pages, struct blocks *blocks, struct ownership_rules rules,
                     struct ledger *ledger);
