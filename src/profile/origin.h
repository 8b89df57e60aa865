/* Where and when samples were taken. What is not known is empty. Plain values. */
#pragma once

#include <stdbool.h>
#include <time.h>

struct origin {
    char host[128], kernel[128];
    time_t date;             /* of the start; for a recording, of its last change */
    bool has_default_events; /* of a recording: it is ours, and was made without -e */
    char missed_cache[32];   /* the one that cache-misses counts there */
};
