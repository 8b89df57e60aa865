/* Counting a target, in total and split by CPU or task: the engine of `stat`. The main thread. */
#pragma once

#include "accounts/task_counters.h"
#include "count/counts.h"
#include "count/powercap.h"

struct count_run_request {
    const struct target *target; /* these three outlive the run */
    const struct plan *plan;
    const struct machine *machine;
    enum split split;
    size_t memory_bytes; /* for the tables of BPF */
    bool without_bpf;
    bool in_intervals;
    bool is_delayed; /* it starts after its command has */
    bool has_duration;
};

struct count_run {
    struct count_run_request request;
    ARRAY(struct counters) sets;
    struct task_counters task_counters; /* for a split by task */
    struct powercap powercap;           /* for the energy events that the plan cannot count */
    struct notes notes;
    uint64_t began_ns, taken_ns, cpus_stamp;
    uint64_t inherited_ns; /* that the task counters have covered, if they are inherited */
};

/* On failure too, the caller calls count_run_close(). */
bool count_run_open(struct count_run *count_run, const struct count_run_request *request,
                    struct error *error);
/* Just before a command is released, unless it is delayed. */
void count_run_start(struct count_run *count_run);
/* How often count_run_poll() is due; 0 for never. */
uint64_t count_run_period_ns(const struct count_run *count_run);
void count_run_poll(struct count_run *count_run);
/* What has been counted since the start or the last call. The caller frees the counts. */
void count_run_take(struct count_run *count_run, bool last, struct counts *counts);
/* For a command that has ended, with its times in the counts: says so if the kernel took the
 * counters from it or its children. */
void count_run_note_unwatched(const struct count_run *count_run, struct counts *counts);
void count_run_close(struct count_run *count_run);
