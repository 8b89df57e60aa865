/* Where and when samples were taken. What is not known is empty. Plain values. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct origin {
    char host[128], kernel[128];
    char command[512]; /* that was launched; for a recording, the one that made it */
    time_t date;       /* of the start; without a time of day, of the file's last change */
    bool has_time_of_day;
    uint64_t to_unix_ns;     /* added to a time of the profile, it gives the time since 1970 */
    bool has_default_events; /* of a recording: it is ours, and was made without -e */
    char missed_cache[32];   /* the one that cache-misses counts there */
};
