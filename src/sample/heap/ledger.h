/* Who holds how much of one process's growth: the newest estimate, and what the profile has been
 * told. A zeroed one is empty. The pipeline's thread. */
#pragma once

#include "base/table.h"
#include "sample/heap/heap_stacks.h"
#include "sample/heap/known_by.h"

struct holder_key {
    uint64_t stack; /* of heap_stacks.h; with KNOWN_BY_KERNEL a mark */
    uint64_t known_by;
};

struct holder {
    struct holder_key key;
    double bytes, samples;               /* as they are being estimated */
    double allocated_bytes, burst_bytes; /* since the last telling */
    struct amount told;
    uint32_t holding; /* 0 while it has none */
};

struct ledger {
    TABLE(struct holder) holders;
};

/* What all ledgers tell their samples to. */
struct teller {
    struct pipeline *pipeline;
    struct heap_stacks *stacks;
    uint16_t event;
    ARRAY(uint32_t) free_holdings;
};

static inline struct holder_key holder_of_mark(enum frame_mark mark)
{
    return (struct holder_key){mark, KNOWN_BY_KERNEL};
}

void ledger_estimate(struct ledger *ledger, struct holder_key key, double bytes, double samples);
void ledger_add_allocated(struct ledger *ledger, struct holder_key key, double bytes,
                          bool is_from_burst);
/* Tells how the estimate differs from the last, and starts the next. `values` are those of the
 * process as a whole. */
void ledger_tell(struct ledger *ledger, struct teller *teller, pid_t pid, uint64_t time_ns,
                 struct values values);
/* What has been told stays in the profile. */
void ledger_free(struct ledger *ledger);
