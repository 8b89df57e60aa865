/* Why each wait of a profile happens: its kind, the function that stands for it, and whether it is
 * only a wait for work. They are judged from the whole run, so a range of time changes none of
 * them. The reader's thread. */
#pragma once

#include "bpf/wait_kind.h"
#include "profile/profile.h"

/* `labels` are those of a site of the profile. */
struct wait_reason wait_reason_of(struct profile *profile, uint32_t labels);
/* It changes when other waits have become the idle ones. */
uint64_t wait_reasons_edition(struct profile *profile);

/* Whether it is of a task without a thread, so that its time is an estimate. */
static inline bool wait_is_sampled(const struct profile *profile, uint32_t labels)
{
    return store_label(&profile->store, labels, LABEL_WAIT_ENDING) == SEEN_PARKED;
}

/* For these, the function that happened to run is no part of the reason. */
static inline bool wait_strikes_anywhere(unsigned kind)
{
    return kind == WAIT_RUNNABLE || kind == WAIT_THROTTLED || kind == WAIT_GC;
}
