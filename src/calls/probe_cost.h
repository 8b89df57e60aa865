/* What a probe costs on this machine, measured on pmutop's own code. One thread at a time. */
#pragma once

#include "bpf/calls.h"

struct probe_cost {
    double emulated_ns, stepped_ns; /* for one hit */
};

/* Also proves that probes work here. It uses up an edition of probe_set.h. */
bool probe_cost_measure(const struct call_timer *timer, uint32_t edition, struct probe_cost *cost,
                        struct error *error);
