/* What the kernel writes about a process's heirs: births, names, exits and final counts. Zeroed
 * news is empty. One thread at a time. */
#pragma once

#include "accounts/accounts.h"
#include "count/counters.h"
#include "perf/ring.h"

struct news_item {
    uint64_t time_ns;
    uint32_t type;
    struct counter *counter; /* of a PERF_RECORD_READ */
    union {
        struct {
            uint32_t pid, parent, tid, parent_tid;
        } life; /* of a birth or an exit */
        struct {
            uint32_t pid, tid;
            union {
                char comm[COMM_SIZE];
                struct reading reading;
            };
        } task;
    };
};

struct news_ring {
    struct ring ring;
    int descriptor;
    struct counter *counter; /* whose counts it gets; NULL for the others, whose event is ours */
};

struct task_news {
    size_t ring_bytes;
    ARRAY(struct news_ring) rings;
    ARRAY(struct news_item) waiting;
    struct ring_scratch scratch;
};

/* Births, names and exits on one CPU. The ring's descriptor is readable after each. */
bool task_news_follow(struct task_news *news, pid_t root, int cpu, struct error *error);
/* The final counts of a counter that was placed with `exit_records`. */
bool task_news_add_counter(struct task_news *news, struct counter *counter, struct error *error);
/* Moves what the rings have to `waiting`. */
void task_news_drain(struct task_news *news);
void task_news_sort(struct task_news *news);
void task_news_close(struct task_news *news);

/* A task has its maker's name at first. The maker may be NULL. */
struct identity news_newborn(const struct news_item *birth, const struct identity *maker);
