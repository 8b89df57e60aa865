/* PAPI's event sets: numbers that stand for libpmutop's handles. One thread at a time uses a set.
 */
#pragma once

#include "lib/papi/shared.h"

/* An event of a set, and what happens each time that it has counted `threshold`. */
struct member {
    int code, threshold;
    PAPI_overflow_handler_t handler;
    struct profile *profile; /* one block, which the set frees */
};

struct eventset {
    pmutop_set *set;
    int number;
    bool multiplexed, has_component;
    struct settings settings;
    struct member members[MOST_CODES];
};

/* NULL if there is none. */
struct eventset *eventset_find(int number);
/* PAPI_OK if it exists and is stopped. */
int eventset_check_stopped(const struct eventset *own);
/* -1 if the set lacks the event. */
int eventset_index_of(const struct eventset *own, int code);
/* For a stopped set. Leaves it as it was if that fails. */
int eventset_change(struct eventset *own, struct settings settings);
/* Whatever its state. Takes NULL. */
void eventset_destroy(struct eventset *own);
void eventset_destroy_all(void);

/* overflow.c */
/* Has `set`, which is or will be the handle of `own`, make the calls that a member asks for. */
int eventset_watch(struct eventset *own, pmutop_set *set, int index);

static inline int eventset_size(const struct eventset *own)
{
    return (int)pmutop_set_size(own->set);
}

/* The kernel can interrupt only for the plain case. */
static inline bool settings_allow_overflow(struct settings settings)
{
    return !settings.tid && settings.cpu == PMUTOP_ANY && !settings.inherits &&
           settings.granularity == PAPI_GRN_THR;
}
