/* What each step of time added to a profile. Steps merge as they age, and sooner when memory is
 * short, and nothing is lost by that but the time within them. The reader's thread. */
#pragma once

#include "base/clock.h"
#include "base/cpus.h"
#include "profile/deltas.h"

#define LIVE_STEP_NS (100 * NS_PER_MS)

/* What the ids of a step's deltas are. */
enum layer {
    LAYER_SITES,
    LAYER_CELLS,
    LAYER_CPUS,   /* event * MAX_CPUS + CPU, for clocks and cycles, and without the idle task */
    LAYER_VALUES, /* site * VALUE_KIND_COUNT + kind; the period is the value */
    LAYER_COUNT
};

struct time_step {
    struct time_range time;
    uint64_t lost;   /* samples, of any event */
    uint64_t serial; /* a step that changes gets a new one */
    struct deltas layers[LAYER_COUNT];
};

/* The lengths that steps can have, from 10 ms to all of the time. */
enum { TIER_COUNT = 8 };

/* A zeroed one keeps nothing. */
struct timeline {
    ARRAY(struct time_step) steps; /* in order, and only where something happened */
    size_t budget_bytes, delta_bytes;
    int finest;                    /* the tier of new steps */
    uint64_t edges_ns[TIER_COUNT]; /* what lies before one has that tier, or a higher one */
    struct time_range kept;        /* no step merges across its ends, so it stays what it is */
    struct id_sums open[LAYER_COUNT];
    uint64_t last_serial;
};

static inline bool timeline_is_kept(const struct timeline *timeline)
{
    return timeline->budget_bytes > 0;
}

/* Before the first step. `duration_ns` is that of a recording, or 0 for a live run. */
void timeline_choose_step(struct timeline *timeline, uint64_t duration_ns);
/* For steps that were saved: none is made shorter than they are. */
void timeline_lengthen_step(struct timeline *timeline, uint64_t step_ns);
uint64_t timeline_step_ns(const struct timeline *timeline);

static inline void timeline_add(struct timeline *timeline, enum layer layer, uint32_t id,
                                struct amount amount)
{
    struct amount *sum = id_sums_at(&timeline->open[layer], id);
    if (layer == LAYER_VALUES)
        value_merge(&sum->period, id % VALUE_KIND_COUNT, amount.period);
    else
        amount_add(sum, amount);
}

void timeline_add_values(struct timeline *timeline, uint32_t site, const struct values *values);
/* Puts what has been added since the last call into the step that has this time. */
void timeline_commit(struct timeline *timeline, uint64_t time_ns, uint64_t lost);
/* The same, but a step that has to be made takes as much of this range as is free. */
void timeline_commit_range(struct timeline *timeline, struct time_range range, uint64_t lost);

/* For a live run: merges old steps, but none from `fresh_ns` on. */
void timeline_age(struct timeline *timeline, uint64_t now_ns, uint64_t fresh_ns);
/* For a recording, where no time matters more than another: lengthens all steps until they fit. */
void timeline_fit(struct timeline *timeline);

/* A step is in a range if it begins there, so ranges that tile the time share out all steps. */
struct step_span {
    const struct time_step *first;
    size_t count;
};

struct step_span timeline_steps_in(const struct timeline *timeline, struct time_range range);
/* Widens a range to the ends of the steps that it cuts. */
struct time_range timeline_snap(const struct timeline *timeline, struct time_range range);

#define STEPS_EACH(step, span)                                                                     \
    for (const struct time_step *step = (span).first; step && step < (span).first + (span).count;  \
         step++)

/* By the new id for each old site or cell. Those that have NO_ID go. */
void timeline_renumber(struct timeline *timeline, enum layer layer, const uint32_t *ids);
/* Forgets the steps outside a range. */
void timeline_crop(struct timeline *timeline, struct time_range range);
void timeline_clear(struct timeline *timeline);
size_t timeline_bytes(const struct timeline *timeline);
void timeline_copy(struct timeline *to, const struct timeline *from);
/* It then keeps nothing. */
void timeline_free(struct timeline *timeline);
