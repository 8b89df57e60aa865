/* This machine's roofs: its peak rate of FLOPs, and the bandwidth of each level of its memory.
 * Plain values. Measuring starts a thread on each CPU that we may use. */
#pragma once

#include "base/error.h"
#include "event/machine.h"

enum { MOST_ROOF_LEVELS = 4 };

struct roofs {
    const char *vectors;
    size_t threads;
    double gflops; /* in double precision */
    size_t level_count;
    struct roof_level {
        char name[16];
        size_t bytes; /* that all threads worked on */
        double gb_s;
    } levels[MOST_ROOF_LEVELS]; /* DRAM is the last */
};

/* With up to that many threads. */
bool roofs_measure(struct roofs *roofs, const struct machine *machine, size_t threads,
                   struct error *error);
