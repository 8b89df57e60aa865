/* What a sample can carry besides its code: the data that it touched, and branch records. Which
 * events give those on this CPU. Any thread. */
#pragma once

#include "event/pmu.h"

#define BRANCHES_OF_CALLS                                                                          \
    (PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_NO_FLAGS |       \
     PERF_SAMPLE_BRANCH_NO_CYCLES)

/* The bits of sample_type that it can fill about its data; 0 if it has no addresses. */
uint64_t event_access_fields(const struct event *event);
bool event_is_fault(const struct event *event);
/* The list of events that `mem` stands for; or NULL, with the reason. */
const char *memory_events(const struct pmus *pmus, struct error *error);
/* One that is there only to lead the group of `mem`, and gives no samples. */
bool event_name_is_helper(const char *name);

/* From a list as perf's -j takes it. */
bool branch_type_parse(const char *list, uint64_t *type, struct error *error);
/* Whether it has records that count as branches, and not as its stack. */
bool branch_type_lists_branches(uint64_t type);
/* Fails, with the reason, unless the event can take records of its `branch_type`. */
bool event_check_branches(const struct event *event, struct error *error);
