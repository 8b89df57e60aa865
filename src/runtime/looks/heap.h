/* What a runtime offers if it samples its own allocations, and what it is handed for one look at
 * its records. The pipeline's thread. */
#pragma once

#include "runtime/process_memory.h"

enum { MOST_HEAP_FRAMES = 128 };

/* Since the program began. */
struct heap_record {
    double held_bytes, allocated_bytes;
    double samples; /* that are held */
    size_t count;
    uint64_t returns[MOST_HEAP_FRAMES]; /* addresses, innermost first */
};

struct heap_look {
    struct process_memory *memory;
    void *program; /* what the runtime's read_program() gave */
    uint64_t bias;
    uint64_t *state; /* a word of the runtime's own, for this process; zero at first */
    void (*take)(struct heap_look *look, const struct heap_record *record);
};
