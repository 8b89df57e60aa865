/* Opening an event, and settling for what the kernel has. Any thread. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "perf/abi.h"

/* Whom an event watches. */
struct scope {
    enum { SCOPE_EVERYONE, SCOPE_TASK, SCOPE_CGROUP } kind;
    int id; /* a thread id, 0 for the caller; or a cgroup's descriptor */
};

/* Returns a descriptor, or -1 with errno set. `cpu` and `leader` may be -1.
 *
 * Gives up precision and optional features until the event opens, and leaves in `attr` what did,
 * so that the next CPU takes one attempt. */
int event_open(struct perf_event_attr *attr, struct scope scope, int cpu, int leader);

/* The same, but fails with EMFILE while a few descriptors are still free: naming code and writing
 * the results need them. */
int event_open_sparing(struct perf_event_attr *attr, struct scope scope, int cpu, int leader);

/* An event that counts nothing and needs the fewest rights. */
struct perf_event_attr event_dummy_attr(void);
/* When a task follows a relative on a CPU, the kernel may swap their events. While the descriptor
 * that this gives is open, it does not. Before Linux 6.12 that holds for the task and those that
 * it starts itself, but not for their descendants. */
int event_open_holder(struct scope scope);

/* In samples a second. It can fall at any time. */
uint64_t event_highest_frequency(void);
