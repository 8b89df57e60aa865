/* The BPF programs that time a target's waits. Nothing is pinned, so they end with the process.
 * One thread at a time. */
#pragma once

#include <linux/types.h>

#include "bpf/waits_record.h"
#include "event/event.h"
#include "tasks/target.h"

struct waits;

struct waits_setup {
    const struct target *target;
    const struct event_modifiers *modifiers;
    size_t memory_bytes;
    size_t copy_bytes; /* of a user's stack; 0 for the most */
    bool by_cpu;
};

/* Nothing is timed until waits_set_epoch(). NULL on failure. */
struct waits *waits_open(const struct waits_setup *setup, struct error *error);
void waits_close(struct waits *waits);

/* A process, or for a target of threads a thread. */
void waits_add_member(const struct waits *waits, pid_t id);
/* Drops the members that are gone, if there are many. */
void waits_prune_members(const struct waits *waits);
/* Whose stack memory is copied: everyone's, or that of one process, or with 0 nobody's. */
void waits_set_copying(const struct waits *waits, bool all, pid_t process);
/* New waits go to sums of this epoch; with 0, to none. */
void waits_set_epoch(const struct waits *waits, uint32_t epoch);

/* Times a wait that began unseen. False if the thread has one already. */
bool waits_add_sleeper(const struct waits *waits, uint64_t key, const struct wait_sum *sum);
/* `had_stack` makes room for another stack. */
void waits_remove(const struct waits *waits, uint64_t key, bool had_stack);

typedef void wait_sum_visitor(void *context, uint64_t key, const struct wait_sum *sum);
void waits_each_sum(const struct waits *waits, wait_sum_visitor *visit, void *context);
/* Visits the stacks that are new, which include those of all sums seen before the call. */
typedef void wait_stack_visitor(void *context, const struct wait_stack *stack, size_t size);
void waits_take_stacks(struct waits *waits, wait_stack_visitor *visit, void *context);
/* Wakes an edge-triggered epoll when many stacks wait. */
int waits_descriptor(const struct waits *waits);
/* Whether half of the room for stacks is used. */
bool waits_are_crowded(const struct waits *waits);
/* How many waits have found no room, in all. */
uint64_t waits_dropped(const struct waits *waits);

/* The saved registers in the order of perf's samples. Returns the stack pointer. */
uint64_t wait_stack_registers(const struct wait_stack *stack, uint64_t *registers);
