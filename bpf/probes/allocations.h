/* The BPF program on an allocator's probes. Nothing is pinned, so it ends with the process. One
 * thread at a time takes its records. */
#pragma once

#include "bpf/frames.h"
#include "bpf/probes/probe_handler.h"
#include "bpf/stack/sent_stacks.h"
#include "tasks/target.h"

#include "bpf/probes/allocations_record.h"

struct allocations;

struct allocations_setup {
    const struct target *target;
    size_t memory_bytes;               /* for its maps */
    const struct frame_reader *frames; /* or NULL */
};

/* NULL on failure. */
struct allocations *allocations_open(const struct allocations_setup *setup, struct error *error);
/* After its probes. */
void allocations_close(struct allocations *allocations);
struct probe_handler allocations_handler(const struct allocations *allocations);
/* ALLOCATING_PROCESSES of them. A hit in any other process does nothing. */
struct allocating_process *allocations_processes(const struct allocations *allocations);

struct allocation_reader {
    void (*stack)(void *context, const struct keyed_stack *stack);
    void (*block)(void *context, const struct allocation *record);
    void *context;
};

/* In order. A stack comes before the first record that has its key. */
void allocations_take(struct allocations *allocations, const struct allocation_reader *reader);
/* Wakes an edge-triggered epoll when many records wait. */
int allocations_descriptor(const struct allocations *allocations);
struct sent_stacks allocations_stacks(const struct allocations *allocations);
