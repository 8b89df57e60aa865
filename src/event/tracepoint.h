/* Tracepoints, and the probes that `perf probe` has defined, from tracefs. Any thread. */
#pragma once

#include <stdint.h>

#include "event/entry.h"

/* Of a tracepoint that pmutop has made of uprobes. */
struct probe_ids {
    uint64_t event;
    uint64_t twin; /* a second with the same probes, where calls/probe_keeper.h needs one; or 0 */
};

/* The events directory, or -1 with errno set. Where tracefs is not mounted, root gets a mount that
 * is attached nowhere and ends with the descriptor. */
int tracepoint_open_directory(void);

/* Visits those whose system and name match the two globs, in order of name. */
void tracepoint_each(int directory, const char *system, const char *name, event_visitor *visit,
                     void *context);

/* The id of "system:name", or -1. */
int64_t tracepoint_id(int directory, const char *full_name);
