/* How to sample, and the attributes that follow from it. Plain values. */
#pragma once

#include "event/event.h"
#include "sample/sink.h"

enum { DEFAULT_FREQUENCY = 999, STACK_TOP_BYTES = 1024 };

enum stack_method {
    STACKS_OFF,
    STACKS_FRAME_POINTERS,
    STACKS_UNWOUND,   /* from a copy of the stack */
    STACKS_BY_TARGET, /* only as a request: unwound for some processes, but not for a machine */
};

/* What is kept of a sample besides its event, task and code. Each makes more entries. */
struct sample_details {
    bool cpu;
    bool running;         /* how many threads were, at its moment */
    bool addresses;       /* of data, where an event has them */
    bool by_latency;      /* a sample that has one weighs its latency */
    bool branches;        /* of a recording; a live event has them if it was asked to */
    bool without_stacks;  /* of a recording: they are not to be shown, so they are not read */
    uint64_t quantum_ns;  /* to which its time is cut; 0 to leave that out */
    uint64_t most_frames; /* of its stack, with the sampled one; 0 for all */
};

struct sampling {
    uint64_t frequency, period; /* as asked for; 0 for each event's default */
    enum stack_method stacks;
    uint64_t branch_type; /* for every hardware event; 0 for no branch records */
    uint32_t stack_bytes; /* to copy; 0 for as much as the rings allow */
    size_t ring_pages;    /* 0 to size the rings from the rate and the budget */
    size_t memory_bytes;
    uint64_t batch_interval_ns;
    uint64_t patience_ns; /* for unwind rules, when sampling ends; 0 for no limit */
    bool is_watched; /* on a screen: stacks are copied for the ranked event alone, and nothing is
                        held back */
    struct sample_details details;
    bool without_bpf;
    bool copies_tops; /* of stacks that are not unwound, for a runtime whose frames lie there */
    unsigned expected_walkers; /* a bit for each that is loaded before the command starts */
    struct sample_sink *sink;  /* or NULL */
};

/* The fields that sampling adds to an event's own. */
struct perf_event_attr sampling_attr(const struct sampling *sampling, const struct event *event);
/* For an event that the kernel never sees, such as off-cpu: what its samples have. */
struct perf_event_attr waiting_attr(const struct event *event);
struct perf_event_attr metadata_attr(const struct sampling *sampling, bool of_kernel, bool of_data);

/* The default of `memory_bytes`, which grows with the number of CPUs. */
size_t sampling_default_budget(size_t cpus, size_t machine_bytes);
