/* The threads and processes that have been heard of, whether they belong to the target, and what
 * each has counted. Ids are those of our PID namespace. The main thread. */
#pragma once

#include "base/table.h"
#include "count/plan.h"
#include "perf/scaling.h"
#include "tasks/target.h"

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
    bool expired; /* for accounts_sweep() */

    struct watch *watch; /* counting by scan keeps this, and frees it at the exit */

    /* A dashboard's. The histories are freed with the account. */
    struct history *history, *departed; /* its own, and that of the descendants that are gone */
    uint32_t cgroup;                    /* plus one */
    uid_t user_plus_one;
    char *command;         /* of a process, with spaces between its words; or NULL */
    struct vitals *vitals; /* these two are freed with the account too */

    size_t mark;                  /* scratch, for whoever walks the accounts */
    struct count_tally tallies[]; /* one for each event and the spare ones, since accounts_zero() */
};

struct account_entry {
    pid_t key;
    struct account *account; /* the latest with this thread id */
};

struct accounts {
    const struct target *target;
    const struct plan *plan;
    size_t spare_tallies;
    ARRAY(struct account *) list; /* a process comes before its threads and children */
    TABLE(struct account_entry) by_tid;
    struct id_list in_cgroups;
    uint64_t serials;
};

struct account *accounts_find(const struct accounts *accounts, pid_t tid);
/* The account of this thread, opened if it is new. */
struct account *accounts_meet(struct accounts *accounts, const struct identity *id);
/* The same, by /proc. NULL if it is gone. */
struct account *accounts_meet_running(struct accounts *accounts, pid_t pid, pid_t tid);
/* Opens an account for each thread that runs now, and marks the others as exited. */
void accounts_take_stock(struct accounts *accounts);

/* Once before each round of accounts_meet() and accounts_judge(). */
void accounts_begin_round(struct accounts *accounts);
/* Decides again whether a task is in the target, as it may have changed its user or cgroup. */
void accounts_judge(struct accounts *accounts, struct account *account);

/* From words that each end in a zero. With none, the last command stays. */
void account_set_command(struct account *process, const char *words, size_t size);
/* Marks every event that follows tasks as measured: what is not added to it is truly 0. */
void accounts_mark_counted(const struct accounts *accounts, struct account *account);
void accounts_zero(struct accounts *accounts);
/* Frees the expired accounts, but for processes that still have a thread. */
void accounts_sweep(struct accounts *accounts);
void accounts_free(struct accounts *accounts);
