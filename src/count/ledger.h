/* The threads and processes that have been heard of, whether they belong to the target, and what
 * each has counted. Ids are those of our PID namespace. The main thread. */
#pragma once

#include "base/table.h"
#include "count/plan.h"
#include "count/tally.h"
#include "event/target.h"

struct identity {
    pid_t tid, pid, parent;
    uint64_t birth_ticks; /* tells a reused id from the first */
    bool kernel;
    char comm[COMM_SIZE];
};

/* A thread. The first of a process stands for the process too. */
struct account {
    struct identity id;
    uint64_t serial;
    struct account *process;
    struct account *parent; /* of a process; NULL if unknown */
    bool member;            /* of the target */
    bool exited;
    bool wanted;  /* in view, so worth counters of its own where those are scarce */
    bool expired; /* for ledger_sweep() */

    struct watch *watch; /* the scanning census keeps this, and frees it at the exit */

    /* A dashboard's. The histories are freed with the account. */
    struct history *history, *departed; /* its own, and that of the descendants that are gone */
    uint32_t cgroup;                    /* plus one */
    char user_name[12];

    size_t mark;                  /* scratch, for whoever walks the ledger */
    struct count_tally tallies[]; /* one for each event, since ledger_zero() */
};

struct account_entry {
    pid_t key;
    struct account *account; /* the latest with this thread id */
};

struct ledger {
    const struct target *target;
    const struct plan *plan;
    ARRAY(struct account *) accounts; /* a process comes before its threads and children */
    TABLE(struct account_entry) by_tid;
    struct id_list in_cgroups;
    uint64_t serials;
};

struct account *ledger_find(const struct ledger *ledger, pid_t tid);
/* The account of this thread, opened if it is new. */
struct account *ledger_meet(struct ledger *ledger, const struct identity *id);
/* The same, by /proc. NULL if it is gone. */
struct account *ledger_meet_running(struct ledger *ledger, pid_t pid, pid_t tid);
/* Opens an account for each thread that runs now, and marks the others as exited. */
void ledger_take_stock(struct ledger *ledger);

/* Once before each round of ledger_meet() and ledger_judge(). */
void ledger_begin_round(struct ledger *ledger);
/* Decides again whether a task is in the target, as it may have changed its user or cgroup. */
void ledger_judge(struct ledger *ledger, struct account *account);

/* Marks every event that follows tasks as measured: what is not added to it is truly 0. */
void ledger_mark_counted(const struct ledger *ledger, struct account *account);
void ledger_zero(struct ledger *ledger);
/* Frees the expired accounts, but for processes that still have a thread. */
void ledger_sweep(struct ledger *ledger);
void ledger_free(struct ledger *ledger);
