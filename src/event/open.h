/* Opening events: settling for what the kernel has, and explaining what it refuses. Any thread. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "event/event.h"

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

/* The errno of a trial of each part, on one CPU where it can run; 0 if all opened. */
int event_try(const struct event *event, struct perf_event_attr attr, struct scope scope);

/* The same for our own thread, or for a socket, in user space alone if need be. */
int event_try_alone(const struct event *event, bool sampling);

/* In samples a second. It can fall at any time. */
uint64_t event_highest_frequency(void);

/* A disabled counter of our own cycles, or -1 with errno set. */
int event_open_cycles(void);
bool machine_has_counters(void);
/* Why not, in a few words. */
const char *machine_counters_missing_reason(void);

/* How many events of any kind a core type counts at once; 0 if that cannot be learnt. `pmu_type` is
 * 0, and `cpu` -1, for whichever runs the caller. */
unsigned machine_count_counters(uint32_t pmu_type, int cpu);

/* Turns the errno of event_open() into a cause and a fix. Always false. */
bool event_explain(const struct event *event, const struct perf_event_attr *attr,
                   struct scope scope, int code, struct error *error);
