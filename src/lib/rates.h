/* Metrics of an event set, from the table that `stat` uses. */
#pragma once

#include "lib/set.h"

/* A plan_extender. An event that this CPU lacks for one of a group's metrics is left out. */
bool rates_add_events(struct plan *plan, struct catalog *catalog, const char *names,
                      struct error *error);
