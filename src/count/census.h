/* Counting for each thread of a target, by the best method that rights allow. The main thread. */
#pragma once

#include "base/notes.h"
#include "count/counters.h"
#include "count/ledger.h"

struct census_request {
    const struct target *target; /* these three outlive the census */
    const struct plan *plan;
    struct notes *notes;
    size_t memory_bytes;
    bool without_bpf;
    bool from_exec; /* the target is a command that is still held */
    bool at_end;    /* the counts are wanted only once, when all is over */
    bool for_view;  /* only the tasks in view need counters of their own */
};

struct census {
    struct census_request request;
    struct ledger ledger;
    const struct census_method *method;
    void *state;
};

struct census_method {
    const char *name;
    bool complete;      /* the tasks' counts add up to the target's */
    uint64_t period_ns; /* how often to update, so that nothing is missed; 0 for only at the end */
    bool (*open)(struct census *census, struct error *error);
    void (*start)(struct census *census); /* may be NULL */
    void (*update)(struct census *census, bool last);
    void (*close)(struct census *census); /* also after a failed open */
};

/* Per-CPU counters, which a BPF program charges to each task as it leaves a CPU. */
extern const struct census_method census_by_bpf;
/* Inherited counters, which the kernel reports for each task as it exits. */
extern const struct census_method census_by_exits;
/* Counters for each thread of a command, which ptrace holds at its birth. */
extern const struct census_method census_by_trace;
/* Counters for each thread that /proc shows. */
extern const struct census_method census_by_scan;

/* On failure too, the caller calls census_close(). */
bool census_open(struct census *census, const struct census_request *request, struct error *error);
void census_start(struct census *census);
/* Adds what has been counted since the last call to the ledger. */
void census_update(struct census *census, bool last);
/* After a CPU has come or gone. The ledger stays. On failure nothing more is counted. */
bool census_reopen(struct census *census, struct error *error);
void census_close(struct census *census);
