/* Trying events on this machine, and explaining what the kernel refuses. Any thread. */
#pragma once

#include "base/error.h"
#include "event/event.h"
#include "perf/open.h"

/* Before Linux 6.15, AMD's IBS takes only periods that are multiples of 16. */
enum { PERIOD_GRAIN = 16, TRIAL_PERIOD = 1000000 };
_Static_assert(TRIAL_PERIOD % PERIOD_GRAIN == 0, "every PMU takes it");

/* The errno of a trial of each part, on one CPU where it can run; 0 if all opened. */
int event_try(const struct event *event, struct perf_event_attr attr, struct scope scope);

/* The same for our own thread, or for a socket, in user space alone if need be. */
int event_try_alone(const struct event *event, bool sampling);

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
