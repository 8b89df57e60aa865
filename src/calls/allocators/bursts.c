#include "calls/allocators/bursts.h"

#include <math.h>

/* Half of what the target may pay, as a hit also costs it lines of its caches. */
#define SHARE 0.025
#define FULL_CREDIT_NS 12e6
#define CREDIT_FOR_FREES_NS (FULL_CREDIT_NS / 2)

struct bursts bursts_begin(void)
{
    return (struct bursts){BURST_OFF, FULL_CREDIT_NS, 0};
}

enum burst_phase bursts_advance(struct bursts *bursts, uint64_t passed_ns, uint64_t cost_ns)
{
    double credit_ns = bursts->credit_ns + SHARE * (double)passed_ns - (double)cost_ns;
    bursts->credit_ns = fmin(credit_ns, FULL_CREDIT_NS);
    bursts->debt_ns = fmax(bursts->debt_ns - (credit_ns - bursts->credit_ns), 0);
    if (credit_ns >= FULL_CREDIT_NS && bursts->debt_ns <= 0)
        bursts->phase = BURST_ALL;
    /* However late the probes on allocating go, those on freeing stay for their turn. */
    else if (bursts->phase == BURST_ALL && credit_ns < CREDIT_FOR_FREES_NS)
        bursts->phase = BURST_FREES;
    else if (bursts->phase == BURST_FREES && credit_ns < 0)
        bursts->phase = BURST_OFF;
    return bursts->phase;
}
