/* The BPF programs that time calls. Nothing is pinned, so all of it ends with the process.
 * One thread at a time. */
#pragma once

#include <linux/types.h>

#include "bpf/probes/probe_handler.h"
#include "tasks/target.h"

struct call_timer;

struct call_timer_setup {
    const struct target *target;
    bool of_system_calls;                         /* or else of functions */
    bool held;                                    /* the target is a command before its exec */
    size_t counter_count;                         /* on each CPU */
    uint32_t (*slot_of_32_bits)(uint32_t number); /* of a system call */
    size_t memory_bytes; /* for its maps, if that is enough for a thousand calls under way */
};

/* NULL on failure. */
struct call_timer *call_timer_open(const struct call_timer_setup *setup, struct error *error);
/* After its probes. */
void call_timer_close(struct call_timer *timer);
/* False with errno set. */
bool call_timer_add_counter(const struct call_timer *timer, int cpu, size_t index, int descriptor);
/* For a tree of processes: those that were named, and the descendants born since. */
void call_timer_list_members(const struct call_timer *timer, struct id_list *processes);

struct probe_handler call_timer_handler(const struct call_timer *timer);
/* From now on, the hits of that edition alone do nothing. */
void call_timer_ignore(const struct call_timer *timer, uint32_t edition);
uint32_t call_timer_most_under_way(const struct call_timer *timer);
typedef bool staleness_test(void *context, uint32_t family, pid_t pid);
/* Makes room by forgetting the calls of functions that can never be seen to return. */
void call_timer_sweep(const struct call_timer *timer, staleness_test *is_stale, void *context);

/* Without the buckets and counters, unless `whole`. */
void call_timer_read(const struct call_timer *timer, uint32_t slot, bool whole,
                     struct call_sums *sums);
void call_timer_zero(const struct call_timer *timer, uint32_t slot);
typedef void failure_visitor(void *context, struct call_failure failure, uint64_t count);
void call_timer_each_failure(const struct call_timer *timer, failure_visitor *visit, void *context);
