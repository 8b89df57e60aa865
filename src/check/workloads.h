/* Small pieces of work whose events are known beforehand. One thread. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum workload {
    WORK_LONG_LOOP,  /* a step is two instructions */
    WORK_SHORT_LOOP, /* the same code, in another function */
    WORK_CHASE,      /* a step is a load of a line that is in no cache */
    WORK_COINS,      /* a step is a branch that goes either way at random */
    WORK_PAGES,      /* a step is the first write to a page */
    WORK_NAPS,       /* a step is a short sleep */
    WORKLOAD_COUNT,
};

struct workloads {
    struct chased_line *lines;
    uint64_t steps_in_ms[WORKLOAD_COUNT]; /* on this machine */
};

/* False where nobody has written them for this architecture. */
bool workloads_open(struct workloads *workloads, struct error *error);
void workloads_close(struct workloads *workloads);
void workload_run(const struct workloads *workloads, enum workload which, uint64_t steps);

/* Where a workload's own instructions are. It holds in a stripped program too. */
struct code_range {
    uintptr_t start, end;
};
struct code_range workload_code(enum workload which);
