/* Hears of everything that goes through a pipeline, to record it. The pipeline's thread. */
#pragma once

#include "maps/task_history.h"
#include "sample/kinds/wait.h"

struct sample_sink {
    /* With its unwound chain. */
    void (*sample)(struct sample_sink *sink, const struct sample *sample);
    /* Just before a sample, or a wait for its waker: how it is with an interpreter's frames. */
    void (*interpreted)(struct sample_sink *sink, const struct sample *sample);
    /* Just before a sample of waiting time. */
    void (*wait)(struct sample_sink *sink, const struct wait *wait);
    /* Before the first of the interpreted ones that has this word. */
    void (*named_frame)(struct sample_sink *sink, uint64_t word, struct frame frame);
    /* What records and /proc say of the target's processes, and of the kernel. */
    void (*meta)(struct sample_sink *sink, const struct meta *meta);
    /* `settled` if no sample of the round is still to come. */
    void (*round_ended)(struct sample_sink *sink, bool settled);
    uint64_t from_ns; /* earlier samples are dropped */
    bool wants_switches;
};
