/* Hears of everything that goes through a pipeline, to record it. The pipeline's thread. */
#pragma once

#include "perf/sample.h"

struct sample_sink {
    /* With its unwound chain. */
    void (*sample)(struct sample_sink *sink, const struct sample *sample);
    /* What records and /proc say of the target's processes, and of the kernel. */
    void (*meta)(struct sample_sink *sink, const struct meta *meta);
    /* `settled` if no sample of the round is still to come. */
    void (*round_ended)(struct sample_sink *sink, bool settled);
};
