/* What a probe costs on this machine, measured on pmutop's own code. One thread at a time. */
#pragma once

#include "bpf/calls.h"

struct probe_cost {
    double emulated_ns, stepped_ns; /* for one hit */
};

/* Uses the timer's slot, and leaves it zero. */
bool probe_cost_measure(const struct call_timer *timer, uint32_t slot, struct probe_cost *cost,
                        struct error *error);
