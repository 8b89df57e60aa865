/* Makes the pprof profile of a time. A process of its own does that, so that its time and its
 * memory end with the request. Any thread. */
#pragma once

#include <stddef.h>

#include "base/clock.h"
#include "base/error.h"

/* Gives a file in memory, or -1. The error's code is ENODATA if the stores have no such time. */
int profile_for_request(const char *const *stores, size_t count, struct time_range time,
                        struct error *error);
