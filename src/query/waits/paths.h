/* The distinct stacks at which a profile's threads wait, and the evidence about each. Only for
 * reasons.c, which gathers them, and its two steps. The reader's thread. */
#pragma once

#include "query/waits/reasons.h"

enum { MOST_OWN_FUNCTIONS = 6 };

struct wait_path {
    struct wait_path_key {
        uint32_t place, callers; /* as the labels have them */
        uint16_t event;
        uint8_t kind, is_sampled;
    } key;
    uint32_t first_site, threads;
    struct amount amount;           /* its count is of the waits that have ended */
    uint64_t woken_ns, by_peers_ns; /* by any thread; by one that waits here too */
    uint32_t waker;                 /* the function of the most wake-ups; or NO_ID */
    const char *waker_name;         /* the thread that ends the most of its time */

    enum wait_kind kind;
    uint32_t own[MOST_OWN_FUNCTIONS], own_count; /* innermost first */
    uint32_t depth;                              /* in frames that are no standard library's */
    bool is_cut, is_interpreted;
    bool is_called_back; /* a library hands work to the program's code */
    bool blocks_loop;    /* that would otherwise wait for work */

    bool is_idle;
    uint32_t level; /* of the own function that names its row */
};

struct thread_path {
    struct {
        int32_t tid;
        uint32_t path;
    } key;
    int32_t pid;
    uint64_t period;
};

struct wait_paths {
    struct profile *profile;
    TABLE(struct wait_path) list;
    TABLE(struct thread_path) of_threads;
};

void wait_paths_judge_idleness(struct wait_paths *paths);
/* After that. */
void wait_paths_find_partings(struct wait_paths *paths);
