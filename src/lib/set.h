/* What is behind the handle of an event set. One thread at a time. */
#pragma once

#include <signal.h>

#include "count/counters.h"
#include "lib/guard.h"

/* What is kept for each event beside the plan. */
struct watch {
    pmutop_callback *callback;
    void *context;
    struct histogram_range {
        uintptr_t start;
        size_t bucket_bytes, bucket_count;
        uint64_t *buckets;
    } histogram;
    int64_t written; /* what the count goes on from */
};

struct pmutop_set {
    unsigned flags;
    int tid, cpu; /* as pmutop_set_attach() takes them */
    struct catalog catalog;
    struct plan plan;
    struct count_tally *tallies;
    struct watch *watches;

    ARRAY(struct counters) places; /* the thread's, and then those of sockets; empty if closed */
    struct listener *listener;     /* if an event overflows */
    uint64_t thread;               /* that the places were opened for */
    unsigned forks;                /* that this process descended through, at that time */
    bool running;
    volatile sig_atomic_t reading; /* callbacks wait meanwhile */
    uint64_t began_ns, ended_ns;
};

/* Whether it counts the thread that starts it, all of it, and nothing else. */
static inline bool set_is_inside(const pmutop_set *set)
{
    return !set->tid && set->cpu == PMUTOP_ANY && !(set->flags & PMUTOP_INHERIT);
}

/* Appends to a plan. */
typedef bool plan_extender(struct plan *plan, struct catalog *catalog, const char *names,
                           struct error *error);
/* If `lenient`, an event that cannot be counted stays in the set with its reason. */
int set_extend(pmutop_set *set, plan_extender *extend, const char *names, bool lenient);
/* PMUTOP_OK if the set exists, is stopped and has this event. */
int set_check_changeable(pmutop_set *set, size_t event);
/* Opens the counters for the calling thread, unless they are open for it. */
int set_open(pmutop_set *set);
void set_close(pmutop_set *set);
/* Brings the tallies up to date. */
void set_update(pmutop_set *set);
