/* How much of its time a process waits for a CPU, on a crowded machine or behind a quota. One that
 * gets a tenth of a CPU can afford only a tenth of the probes. Plain values, zeroed at first. */
#pragma once

#include "tasks/procfs.h"

struct starvation {
    uint64_t read_ns;
    struct scheduled_time sum; /* of its threads, then */
    double share;
};

/* From 0 to 1. It reads /proc anew only now and then. */
double starvation_share(struct starvation *starvation, pid_t pid, uint64_t now_ns);
