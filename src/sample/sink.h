/* Hears of everything that a sampler takes in, to record it. The collector's thread; the main
 * thread while that is stopped. */
#pragma once

#include "perf/decode.h"

struct sample_sink {
    /* The record starts with an identifier, and has the CPU. The sample has its unwound chain. */
    void (*sample)(struct sample_sink *sink, uint16_t event, const struct layout *layout,
                   const struct perf_event_header *record, const struct sample *sample);
    /* What records and /proc say of the target's processes, and of the kernel. */
    void (*meta)(struct sample_sink *sink, const struct meta *meta);
    /* `settled` if no sample of the round is still to come. */
    void (*round_ended)(struct sample_sink *sink, bool settled);
};
