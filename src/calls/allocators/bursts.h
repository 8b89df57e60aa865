/* When a process may have its allocator's probes, so that they take a bounded share of its time.
 * It earns credit as time passes, and each hit spends some. Plain values. */
#pragma once

#include "base/clock.h"

enum burst_phase {
    BURST_OFF,
    BURST_FREES, /* only the frees: these tell which of the blocks just seen were borrowed */
    BURST_ALL,
};

struct bursts {
    enum burst_phase phase;
    double credit_ns;
    /* What setting and removing the probes took, and a burst's first hits. It puts off the next
     * burst: were it taken from this one, a burst on a slow machine would see nothing, or only the
     * first block that the program takes after each sleep. */
    double debt_ns;
    uint64_t hits_on_debt; /* that this burst has left */
};

struct probe_spending {
    uint64_t hits, cost_ns;
};

struct bursts bursts_begin(void);
/* `spent` is what the probes have taken in the time that has passed, which leaves out what the
 * process has spent waiting for a CPU. Returns the new phase. */
enum burst_phase bursts_advance(struct bursts *bursts, uint64_t passed_ns,
                                struct probe_spending spent);
