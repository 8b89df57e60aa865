/* From metrics to the events that they need. One thread. */
#pragma once

#include "metric/cpu_events.h"
#include "metric/inputs.h"

/* Adds what the named metrics and groups need and the plan lacks. An event that this machine does
 * not know is added with its reason, unless `only_possible`. */
bool plan_add_metrics(struct plan *plan, struct event_source source, const struct metric_list *own,
                      const char *names, bool only_possible, struct error *error);
/* Whether the plan has events that must be summed over the SMT siblings of each core. */
bool plan_needs_whole_cores(const struct plan *plan, struct event_source source);
/* Puts the events of each metric in one group, as far as groups stay small. */
void plan_join_metrics(struct plan *plan, const struct metric_list *own);
/* The caller frees the list. */
struct input_list plan_inputs(const struct plan *plan);
