/* Turns a sample's registers and copied stack into a callchain. One thread. */
#pragma once

#include "sample/rules.h"

enum { UNWIND_MOST_WORDS = 1024 };

struct unwinder {
    const struct spaces *spaces;
    const struct architecture *architecture; /* NULL leaves every sample as it is */
    struct symbol_sources sources;
    struct rules *rules; /* from the first use on */
    uint64_t words[UNWIND_MOST_WORDS];
};

enum unwind_haste {
    UNWIND_IF_READY, /* gives up if a module's rules are still being read */
    UNWIND_PATIENT,  /* waits for them */
    UNWIND_AT_ONCE,  /* cuts the stack there */
};

/* Points the sample's chain at `words`, with one of record.h's marks at its end. False, and no
 * change, if it gave up. */
bool unwind_sample(struct unwinder *unwinder, const struct layout *layout,
                   const struct place *place, enum unwind_haste haste, struct sample *sample);
void unwinder_free(struct unwinder *unwinder);
