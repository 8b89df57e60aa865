/* What a dashboard counts: a fixed set of events for each task or each CPU, tick by tick, with the
 * last minute kept. The main thread. */
#pragma once

#include "accounts/task_counters.h"
#include "base/pool.h"
#include "event/machine.h"
#include "tasks/throttling.h"

enum { LIVE_EVENTS = 11, HISTORY_TICKS = 60 };

/* The first event is the time on a CPU. The slots after the events come from /proc. */
enum {
    SLOT_CLOCK = 0,
    SLOT_KERNEL = LIVE_EVENTS, /* a CPU's time there */
    SLOT_QUEUED,               /* a task's time waiting for a CPU */
    SLOT_READ,
    SLOT_WRITTEN,
    SLOT_GROWTH, /* of resident memory; it can be negative */
    LIVE_SLOTS
};

/* All but the latest tick, which is still in the tallies of its owner. */
struct history {
    struct count_tally total[LIVE_SLOTS];
    uint64_t end_tick;                      /* those from here on are zero */
    float ticks[HISTORY_TICKS][LIVE_SLOTS]; /* by tick, in a circle */
};

struct live_cpu {
    struct machine_cpu place;
    struct counters set;
    uint64_t busy_ticks, kernel_ticks, all_ticks; /* of /proc/stat */
    struct count_tally tallies[LIVE_SLOTS];
    struct history history;
};

struct live_cgroup {
    char pod[CGROUP_NAME_SIZE]; /* or empty */
    /* Of its quota, if a table has asked: at first, and at the last two ticks when one did. */
    struct throttling first, earlier, latest;
    uint64_t read_ns; /* the time of that tick; or 0 */
};

struct live_counts_request {
    const struct target *target; /* these three outlive the live counts */
    struct catalog *catalog;
    struct notes *notes;
    size_t memory_bytes; /* for the tables of BPF */
    bool without_bpf;
    bool by_cpu;
    const struct plan *instead; /* of the usual events, the clock first; or NULL */
};

struct live_counts {
    struct live_counts_request request;
    struct plan plan;
    struct task_counters task_counters; /* by task */
    ARRAY(struct live_cpu) cpus;        /* or by CPU */
    const struct account *pinned;       /* a process that is kept after its exit */
    struct pool cgroups;
    ARRAY(struct live_cgroup) cgroup_details; /* by the same ids */
    struct cgroup_names cgroup_names;
    char cgroup_root[256]; /* empty until it is needed */
    uint64_t cpus_stamp;
    uint64_t ticks; /* so far */
    uint64_t began_ns, ticked_ns;
    uint64_t began_ticks;         /* as /proc counts births */
    double tick_s[HISTORY_TICKS]; /* their lengths, oldest first; 0 before the first */
};

/* Parses the events, so that they can be grouped. On failure too, the caller closes the live
 * counts. */
bool live_counts_prepare(struct live_counts *live, const struct live_counts_request *request,
                         struct error *error);
bool live_counts_start(struct live_counts *live, struct error *error);
/* Takes what has been counted since the last tick. Accounts that had exited by then are freed. */
void live_counts_tick(struct live_counts *live);
/* Forgets the totals and the history. */
void live_counts_zero(struct live_counts *live);
void live_counts_close(struct live_counts *live);

/* The id in `cgroups` of a process's container or cgroup. */
uint32_t live_counts_cgroup(struct live_counts *live, struct account *process);
/* Reads that of its cgroup, once a tick. */
void live_counts_read_quota(struct live_counts *live, struct account *process);
/* In what share of its periods a cgroup ran out; NAN without a quota. */
double live_cgroup_throttled_percent(const struct live_cgroup *cgroup, bool since_start);
/* Adds a history's ticks to `ticks`, where the last is the latest. */
void history_add_ticks(const struct history *history, uint64_t tick_count,
                       float ticks[HISTORY_TICKS][LIVE_SLOTS]);
