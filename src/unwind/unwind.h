/* Turns a sample's registers and copied stack into a callchain. One thread. */
#pragma once

#include "unwind/rule_cache.h"

enum { UNWIND_MOST_WORDS = 1024, UNWIND_RECENT_COUNT = 1024, UNWIND_HOLE_COUNT = 256 };

/* What an address came to the last time, under one version of one process's mappings. */
struct recent_rule {
    uint64_t address;
    uint32_t version;
    bool after_call;
    const struct module *module;
    struct rule rule;
};

struct unwinder {
    const struct task_history *history;
    const struct architecture *architecture; /* NULL leaves every sample as it is */
    struct symbol_sources sources;
    struct rule_cache *rules;   /* from the first use on */
    struct recent_rule *recent; /* likewise; direct-mapped */
    uint32_t recent_epoch;
    struct crossings crossings;               /* of the last sample */
    uint64_t filled_holes[UNWIND_HOLE_COUNT]; /* hashes of a process and a page */
    uint64_t words[UNWIND_MOST_WORDS];
};

enum unwind_haste {
    UNWIND_IF_READY, /* gives up if a module's rules are still being read */
    UNWIND_PATIENT,  /* waits for them */
    UNWIND_AT_ONCE,  /* cuts the stack there */
};

/* Points the sample's chain at `words`, with one of sample.h's marks at its end, in place of its
 * registers. False, and no change, if it gave up. */
bool unwind_sample(struct unwinder *unwinder, const struct sample_origin *origin,
                   enum unwind_haste haste, struct sample *sample);
void unwinder_free(struct unwinder *unwinder);
