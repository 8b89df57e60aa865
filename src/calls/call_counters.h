/* The counters that a call's cost is read from: each event is open once on each CPU. One thread at
 * a time. */
#pragma once

#include "calls/call_table.h"
#include "count/counters.h"

/* Zeroed, but for its plan, it is closed. */
struct call_counters {
    const struct plan *plan; /* settled for whole CPUs; outlives them */
    ARRAY(struct counters) sets;
    size_t events[CALL_MOST_COUNTERS]; /* of each counter; an event has one for each part */
    size_t count;
};

bool call_counters_open(struct call_counters *counters, struct error *error);
bool call_counters_connect(const struct call_counters *counters, const struct call_timer *timer,
                           struct error *error);
void call_counters_name(const struct call_counters *counters, struct call_table *table);
void call_counters_read(const struct call_counters *counters, const struct call_sums *sums,
                        struct call_row *row);
void call_counters_close(struct call_counters *counters);
