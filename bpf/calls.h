/* The BPF programs that time calls. Nothing is pinned and no probe has a name, so all of it ends
 * with the process. One thread at a time. */
#pragma once

#include <linux/types.h>

#include "bpf/calls_record.h"
#include "tasks/target.h"

struct call_timer;
struct call_probe;

struct call_timer_setup {
    const struct target *target;
    bool of_system_calls; /* or else of functions */
    bool held;            /* the target is a command before its exec */
    size_t counter_count; /* on each CPU */
};

/* NULL on failure. */
struct call_timer *call_timer_open(const struct call_timer_setup *setup, struct error *error);
/* After its probes. */
void call_timer_close(struct call_timer *timer);
/* False with errno set. */
bool call_timer_add_counter(const struct call_timer *timer, int cpu, size_t index, int descriptor);
/* For a tree of processes: those that were named, and the descendants born since. */
void call_timer_list_members(const struct call_timer *timer, struct id_list *processes);
/* Of those descendants, however short their lives. */
uint32_t call_timer_births(const struct call_timer *timer);

enum probe_role {
    PROBE_ENTRY,
    PROBE_JUMP_TO_START,
    PROBE_EXIT,         /* on a return instruction */
    PROBE_AFTER_RETURN, /* on the entry; the kernel swaps the return address for its own */
};

struct probe_request {
    enum probe_role role;
    uint32_t slot;
    bool is_go;
    int file;
    uint64_t offset;
    pid_t pid;       /* or -1 for every process */
    uint32_t own_ns; /* of a call's time, which its probes take themselves */
};

/* NULL with errno set. */
struct call_probe *call_probe_attach(const struct call_timer *timer,
                                     const struct probe_request *request);
/* Slow. Some may be NULL. */
void call_probes_detach(struct call_probe *const *probes, size_t count);

/* Without the buckets and counters, unless `whole`. */
void call_timer_read(const struct call_timer *timer, uint32_t slot, bool whole,
                     struct call_sums *sums);
void call_timer_zero(const struct call_timer *timer, uint32_t slot);
typedef void failure_visitor(void *context, struct call_failure failure, uint64_t count);
void call_timer_each_failure(const struct call_timer *timer, failure_visitor *visit, void *context);
