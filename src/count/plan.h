/* The events to count: which go in one group, and why some cannot be counted here.
 * A zeroed plan is empty. One thread at a time; a settled plan is only read. */
#pragma once

#include "event/catalog.h"
#include "event/trial.h"

enum { REASON_SIZE = 256 };

struct planned {
    struct event event;
    size_t group;             /* the index of its first event */
    bool braced;              /* the user asked for the group, so it may not be split */
    char reason[REASON_SIZE]; /* empty if it can be counted */
};

struct plan {
    ARRAY(struct planned) events;
    bool user_only; /* for lack of rights */
};

bool plan_add(struct plan *plan, struct catalog *catalog, const char *list, struct error *error);
/* For a list that may have been written for another machine: an unknown name becomes a missing
 * event. */
bool plan_add_leniently(struct plan *plan, struct catalog *catalog, const char *list,
                        struct error *error);
/* An event that this machine does not even know. Its group is still to be set. */
struct planned planned_missing(const char *name, const char *reason);
/* Puts two hardware events on the counters together, if that keeps their group small. */
void plan_join(struct plan *plan, size_t one, size_t other);
/* Takes events out of the groups that were joined until each can run beside what holds counters for
 * good, as the NMI watchdog does. Opening does not tell: it assumes that all are free. */
void plan_fit_groups(struct plan *plan);
/* Tries each event, for whole CPUs or for tasks. Fails only if rights allow none of them. */
bool plan_settle(struct plan *plan, bool whole_cpus, struct error *error);
void plan_free(struct plan *plan);

static inline bool planned_follows_tasks(const struct planned *planned)
{
    return !planned->reason[0] && !planned->event.whole_machine;
}
