/* The user's part of callchains that a kernel wrote later, in records of their own: all samples
 * from one stay in the kernel share one. A zeroed store is empty. One thread. */
#pragma once

#include "base/pool.h"
#include "base/table.h"
#include "perf/decode.h"

struct deferred_chain {
    struct {
        uint64_t cookie, thread;
    } key;
    uint32_t words; /* in the pool */
};

struct deferred_chains {
    TABLE(struct deferred_chain) chains;
    struct pool words;
    ARRAY(uint64_t) joined;
    uint64_t missing; /* samples whose part never came */
};

/* False if the record is malformed. */
bool deferred_chains_add(struct deferred_chains *store, const struct layout *layout,
                         const struct perf_event_header *record);
/* If a sample's chain ends in a cookie, points it at a whole one, which lasts until the next call.
 * Returns whether it did. */
bool deferred_chains_join(struct deferred_chains *store, struct sample *sample);
void deferred_chains_free(struct deferred_chains *store);
