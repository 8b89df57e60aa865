/* What recordings and saved profiles have in common when they are added to a session. Separate
 * runs have clocks of their own, so each begins where the first does. The main thread. */
#pragma once

#include "session/session.h"

/* The event of this name that an earlier file brought, and this one has not claimed; or NO_ID. */
uint32_t intake_find_event(const struct profile *profile, const char *name, bool counts_branches,
                           const bool *claimed);
/* Merges it with that one, or adds it, and claims it. NO_ID if there are too many. */
uint32_t intake_add_event(struct profile *profile, const struct profile_event *event,
                          bool *claimed);
/* A time in which nothing is known of a run. Both are on the run's clock. */
void intake_add_gap(struct profile *profile, struct time_range gap, struct time_range span);
/* Adds the times between the ranges of --time. */
void intake_add_gaps_of(struct session *session, const struct time_spec *times,
                        struct time_range span);
/* After a file's samples. */
void intake_finish(struct session *session, const char *name, const struct origin *origin,
                   uint64_t duration_ns);
