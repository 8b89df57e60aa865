/* The events behind top-down, FLOPs and DRAM traffic, which each family of CPUs has under other
 * codes. They get names of their own here, so that saved counts say what they are. One thread. */
#pragma once

#include "count/plan.h"
#include "event/machine.h"

/* A machine, as far as choosing events goes. */
struct event_source {
    struct catalog *catalog;
    const struct machine *machine;
};

bool cpu_event_is_known(const char *name);
/* False if this CPU has nothing for the name. `leader` gets the name of the event that must lead
 * its group, or NULL. */
bool cpu_event_resolve(struct event_source source, const char *name, struct event *event,
                       const char **leader);
/* Whether the event counts for both SMT siblings at once, and so means nothing for one alone. */
bool cpu_event_spans_core(struct event_source source, const struct event *event);
