/* One in how many faults is sampled. The kernel's own way of keeping a frequency takes a burst of
 * faults for their rate, and then misses a slow leak for seconds. Plain values. */
#pragma once

#include <stdint.h>

/* It is odd, as all its successors are, so that it keeps step with no power of two. */
enum { FIRST_FAULT_PERIOD = 3 };

struct fault_rate {
    uint64_t period;
    uint64_t since_ns, faults;
    uint64_t calm_since_ns; /* the faults have been too few for the period since then */
};

/* Call it often, after adding to `faults`. */
void fault_rate_judge(struct fault_rate *rate, uint64_t now_ns);
