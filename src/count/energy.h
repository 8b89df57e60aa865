/* The power that the machine draws, for a live display: from the `power` PMU, or else powercap.
 * A zeroed gauge is closed. One thread at a time. */
#pragma once

#include "count/counters.h"
#include "count/powercap.h"

struct energy_gauge {
    struct plan plans[ENERGY_DOMAINS];
    ARRAY(struct counters) sets; /* one for each socket and domain */
    struct powercap powercap;
    uint64_t read_ns;
    double watts[ENERGY_DOMAINS]; /* between the last two readings; 0 if not known */
};

/* The first reading opens the gauge, which must then stay where it is. */
void energy_gauge_read(struct energy_gauge *gauge, struct catalog *catalog);
void energy_gauge_close(struct energy_gauge *gauge);
