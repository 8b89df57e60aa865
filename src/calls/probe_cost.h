/* What a probe costs on this machine, measured on pmutop's own code. One thread at a time. */
#pragma once

#include "base/error.h"
#include "bpf/probes/probe_handler.h"

struct probe_cost {
    double emulated_ns, stepped_ns; /* for one hit */
};

/* Its hits enter CALL_MEASURING_SLOT. It uses up an edition of probe_set.h. */
bool probe_cost_measure(struct probe_handler handler, uint32_t edition, struct probe_cost *cost,
                        struct error *error);
