/* The loops that measure a machine's roofs, in assembly so that no compiler setting changes them.
 * Any thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Of a triad's arrays: what their length is a multiple of. They are aligned to 64 bytes. */
enum { TRIAD_BLOCK_BYTES = 1024, TRIAD_FACTOR = 3 };

struct kernels {
    const char *name;
    unsigned flops_per_round; /* in double precision */
    void (*multiply_add)(uint64_t rounds);
    /* sum = left * TRIAD_FACTOR + right */
    void (*triad)(double *sum, const double *left, const double *right, size_t bytes);
};

/* For the widest vectors that this CPU and kernel allow; with no name on any other architecture. */
struct kernels kernels_choose(void);
