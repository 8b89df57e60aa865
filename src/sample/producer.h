/* Where samples come from: the kernel's rings, a perf.data file, or a BPF program.
 *
 * A pipeline takes all of its producers through each step of a round together, so that the
 * metadata of any of them is in force for the samples of all. The pipeline's thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pipeline;

/* The first member of a larger struct. All but `read_samples` may be NULL. */
struct producer {
    /* Fixes which samples belong to this round. Their metadata has been written by now. */
    void (*begin_round)(struct producer *producer, bool batch_is_due);
    /* Calls pipeline_add_meta(), in any order. Returns the time up to which it has given all. */
    uint64_t (*read_metadata)(struct producer *producer, struct pipeline *pipeline);
    /* Calls pipeline_add_sample(), in any order. False if it holds samples back, which will need
     * the mappings of their time. */
    bool (*read_samples)(struct producer *producer, struct pipeline *pipeline);
    /* Before a batch: adds its losses and its times to the tallies. */
    void (*account)(struct producer *producer, struct pipeline *pipeline);
};
