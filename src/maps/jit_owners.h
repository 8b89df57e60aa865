/* Follows jitdump files for code that takes the addresses of earlier code, and maps it from its
 * time on, so that each sample falls to the owner of its moment. The pipeline's thread. */
#pragma once

#include "maps/tracker.h"
#include "symbolize/jit/dump.h"

struct followed_dump {
    struct meta code; /* what its records start from */
    struct jitdump dump;
    size_t unforgotten; /* changes of owner */
};

/* A zeroed one follows none. */
struct jit_owners {
    ARRAY(struct followed_dump) list;
};

/* Hears of all metadata. */
void jit_owners_notice(struct jit_owners *owners, const struct symbol_sources *sources,
                       const struct meta *meta);
/* Live, once a round's metadata has been applied. */
void jit_owners_update(struct jit_owners *owners, struct tracker *tracker);
/* Code can change hands a million times a second, so that history goes sooner than the rest. No
 * sample from before the time is left. */
void jit_owners_forget(struct jit_owners *owners, struct tracker *tracker, uint64_t time);
void jit_owners_free(struct jit_owners *owners);

/* For a recording, while all of its metadata is still queued. */
void jit_owners_queue_recorded(struct tracker *tracker, const struct symbol_sources *sources);
