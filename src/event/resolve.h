/* From the name of an event to its parts. For the parser of event lists; one thread at a time.
 *
 * These leave the event without parts if they do not know the name, and fail only if it is known
 * and cannot be used. */
#pragma once

#include "event/catalog.h"

/* A preset, a generic or raw event, or one that sysfs lists. */
bool resolve_name(struct catalog *catalog, const char *name, struct event *event,
                  struct error *error);
/* A part for each PMU that answers to `pmu_name`. */
bool resolve_terms(struct catalog *catalog, const char *pmu_name, const char *terms,
                   struct event *event, struct error *error);
