/* Hears of everything that a sampler takes in, to record it. The collector's thread; the main
 * thread while that is stopped. */
#pragma once

#include "sample/record.h"

struct tap {
    /* The record starts with an identifier, and has the CPU. */
    void (*sample)(struct tap *tap, uint16_t event, const struct perf_event_header *record);
    /* What records and /proc say of the target's processes, and of the kernel. */
    void (*meta)(struct tap *tap, const struct meta *meta);
    void (*round_ended)(struct tap *tap);
};
