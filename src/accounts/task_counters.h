/* Counting for each thread of a target, by the best method that rights allow. The main thread. */
#pragma once

#include "accounts/accounts.h"
#include "base/notes.h"
#include "count/counters.h"

struct task_counters_request {
    const struct target *target; /* these three outlive the counters */
    const struct plan *plan;
    struct notes *notes;
    size_t memory_bytes; /* for the tables of BPF */
    bool without_bpf;
    bool from_exec;       /* the target is a command that is still held */
    bool at_end;          /* the counts are wanted only once, when all is over */
    bool is_cut_short;    /* its tasks will most likely still run then */
    bool by_thread;       /* each thread is shown, and not only each process */
    bool for_view;        /* only the tasks in view need counters of their own */
    size_t spare_tallies; /* in each account, for its owner */
};

struct task_counters {
    struct task_counters_request request;
    struct accounts accounts;
    const struct task_counters_method *method;
    void *state;
};

struct task_counters_method {
    const char *name;
    bool complete;      /* the tasks' counts add up to the target's */
    uint64_t period_ns; /* how often to update, so that nothing is missed; 0 for only at the end */
    bool (*open)(struct task_counters *task_counters, struct error *error);
    void (*start)(struct task_counters *task_counters); /* may be NULL */
    void (*update)(struct task_counters *task_counters, bool last);
    void (*close)(struct task_counters *task_counters); /* also after a failed open */
};

/* Per-CPU counters, which a BPF program charges to each task as it leaves a CPU. */
extern const struct task_counters_method task_counters_by_bpf;
/* Inherited counters, which the kernel reports for each task as it exits. */
extern const struct task_counters_method task_counters_by_exits;
/* Counters for each thread of a command, opened when the kernel tells of its birth. */
extern const struct task_counters_method task_counters_by_births;
/* Counters for each thread that /proc shows. */
extern const struct task_counters_method task_counters_by_scan;

/* On failure too, the caller calls task_counters_close(). */
bool task_counters_open(struct task_counters *task_counters,
                        const struct task_counters_request *request, struct error *error);
void task_counters_start(struct task_counters *task_counters);
/* Adds what has been counted since the last call to the accounts. */
void task_counters_update(struct task_counters *task_counters, bool last);
/* After a CPU has come or gone. The accounts stay. On failure nothing more is counted. */
bool task_counters_reopen(struct task_counters *task_counters, struct error *error);
void task_counters_close(struct task_counters *task_counters);
