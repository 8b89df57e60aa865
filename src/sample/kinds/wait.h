/* What a sample of waiting time has besides its stack. A plain value. */
#pragma once

#include "base/clock.h"
#include "bpf/wait_kind.h"
#include "tasks/procfs.h"

struct pipeline;
struct sample;

struct wait {
    enum wait_kind kind;
    enum wait_ending ending;
    struct time_range time; /* over which the sample's period built up */
    uint64_t count;         /* of the waits that ended in it */
    uint64_t longest_ns;
    int32_t waker_pid, waker_tid;
    char waker_comm[COMM_SIZE];
    const uint64_t *waker_chain; /* only of a waker in the target */
    size_t waker_chain_length;
    /* The sample and its waker with a runtime's frames; or NULL. */
    const struct sample *interpreted, *interpreted_waker;
};

/* Adds the sample with the wait's labels and values. The pipeline's thread. */
void pipeline_add_wait(struct pipeline *pipeline, const struct sample *sample,
                       const struct wait *wait);
