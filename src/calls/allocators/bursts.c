#include "calls/allocators/bursts.h"

#include <math.h>

#include "base/memory.h"

/* Half of what the target may pay, as a hit also costs it lines of its caches. */
#define SHARE 0.025
#define FULL_CREDIT_NS 12e6
#define CREDIT_FOR_FREES_NS (FULL_CREDIT_NS / 2)

/* Some five blocks. */
enum { FEWEST_HITS = 16 };

struct bursts bursts_begin(void)
{
    return (struct bursts){BURST_OFF, FULL_CREDIT_NS, 0, FEWEST_HITS};
}

/* Returns the part of the cost that is left to pay now. */
static double put_off_first_hits(struct bursts *bursts, struct probe_spending spent)
{
    uint64_t hits = bursts->phase == BURST_ALL ? MIN(spent.hits, bursts->hits_on_debt) : 0;
    double later_ns = (double)spent.cost_ns * (double)hits / (double)MAX(spent.hits, 1);
    bursts->hits_on_debt = bursts->phase == BURST_ALL ? bursts->hits_on_debt - hits : FEWEST_HITS;
    bursts->debt_ns += later_ns;
    return (double)spent.cost_ns - later_ns;
}

enum burst_phase bursts_advance(struct bursts *bursts, uint64_t passed_ns,
                                struct probe_spending spent)
{
    double cost_ns = put_off_first_hits(bursts, spent);
    double credit_ns = bursts->credit_ns + SHARE * (double)passed_ns - cost_ns;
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
