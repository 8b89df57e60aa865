/* The loops that find a CPU's limits, in the widest vectors that it has. Any thread. */
#pragma once

#include <stddef.h>

enum { KERNEL_CHAINS = 12, KERNEL_BLOCK = 64 };

struct kernels {
    const char *name;
    unsigned lanes; /* doubles in a vector */
    /* Each round is a multiplication and an addition on KERNEL_CHAINS vectors. */
    double (*multiply_add)(size_t rounds, double factor);
    /* a = b * s + c. The arrays are aligned, and `count` is a multiple of KERNEL_BLOCK. */
    void (*triad)(double *a, const double *b, const double *c, size_t count, size_t rounds);
};

const struct kernels *kernels_choose(void);
