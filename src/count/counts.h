/* Counts as plain data: what `stat` measured, or what a file holds. A number that is not known is
 * NAN. One thread at a time. */
#pragma once

#include "base/notes.h"
#include "count/plan.h"
#include "event/machine.h"
#include "perf/scaling.h"

enum { CACHE_LEVELS = 3 };

struct count {
    double value;
    double running_pct, running_ns;
    double spread_pct; /* the standard error of the mean of several runs */
    bool absent;       /* the event does not belong to this row, as an uncore one to a process */
};

struct counts_event {
    char name[EVENT_NAME_SIZE];
    char unit[32];
    char reason[REASON_SIZE]; /* why it has no value anywhere */
    bool per_node;            /* as energy is: every rank on a node sees the same count */
};

/* One that a file holds the values of, but not the formula. */
struct saved_metric {
    char name[EVENT_NAME_SIZE];
    char reason[REASON_SIZE]; /* why it has no total */
};

enum split {
    SPLIT_NONE,
    SPLIT_CPU,
    SPLIT_CORE,
    SPLIT_DIE,
    SPLIT_SOCKET,
    SPLIT_NODE,
    SPLIT_THREAD,
    SPLIT_PROCESS,
    SPLIT_REGION
};

/* A CPU, core, die, socket, NUMA node, thread or process; or a region of a thread. */
struct counts_part {
    int cpu, core, socket, cpu_count;
    int die, node;
    int pid, ppid, tid;
    int depth; /* in the tree of processes or regions, which are listed parents first */
    char comm[64];
    char region[128];
    double calls, elapsed_s, begin_s; /* of a region; the last only in a trace */
    char reason[REASON_SIZE / 2];     /* why it has no values */
    struct count *own;                /* one for each event */
    struct count *subtree;            /* a process with its descendants; else NULL */
};

struct mpi_call {
    char name[40], kind[16];
    double calls, time_s, bytes;
};

struct counts_mpi {
    double mpi_s, application_s;
    char reason[REASON_SIZE]; /* why it was not measured */
    ARRAY(struct mpi_call) calls;
};

struct rank_spread {
    char name[EVENT_NAME_SIZE];
    double minimum, mean, maximum;
    double minimum_rank, maximum_rank, ranks;
};

/* Of counts that were merged from ranks. */
struct counts_job {
    double ranks, nodes, slowest_rank;
    ARRAY(struct rank_spread) spreads;
};

struct counts {
    ARRAY(struct counts_event) events;
    ARRAY(struct saved_metric) saved_metrics; /* in a row, their values follow the events' */
    struct count *totals;
    enum split split;
    ARRAY(struct counts_part) parts;

    char target[256], method[16], domain[32];
    double elapsed_s, elapsed_spread_pct;
    double time_s; /* the end of an interval, since the start */
    double user_s, system_s, peak_memory_bytes;
    double runs, exit_status;
    double rank, ranks; /* as the launcher told them */
    struct counts_mpi mpi;
    struct counts_job job;
    struct counts_machine {
        char host[72], model[128];
        double clock_mhz, l1_line_bytes, l2_line_bytes;
        double cache_bytes[CACHE_LEVELS]; /* of one cache that holds data */
    } machine;
    struct notes notes;
};

/* Whether each part is several CPUs. */
static inline bool split_groups_cpus(enum split split)
{
    return split >= SPLIT_CORE && split <= SPLIT_NODE;
}

/* Empty, with every number unknown. */
void counts_init(struct counts *counts);
/* Takes the events and the counting domain of a plan, and what it needs of the machine. */
void counts_describe(struct counts *counts, const struct plan *plan, const struct machine *machine);
/* Takes the rank of this process, if a launcher started it. */
void counts_take_rank(struct counts *counts);
static inline size_t counts_row_length(const struct counts *counts)
{
    return counts->events.count + counts->saved_metrics.count;
}

/* A count for each event, all absent. The counts own it once it is stored in them. */
struct count *counts_new_row(const struct counts *counts);
/* The same, from a tally for each event of the plan, in the events' units. */
struct count *counts_row_from(const struct counts *counts, const struct plan *plan,
                              const struct count_tally *tallies);
/* Why a count has no value. `part` is NULL for a total. */
const char *counts_reason(const struct counts *counts, const struct counts_part *part,
                          size_t event);
/* Gives the events that stand for times their values, from the counts' own times. */
void counts_fill_times(struct counts *counts);
/* Makes `mean` the mean of itself and one more run, which has the same events and parts. */
void counts_add_run(struct counts *mean, const struct counts *run);
void counts_free(struct counts *counts);
