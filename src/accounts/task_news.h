/* What the kernel writes about a process's heirs: births, names, exits and final counts. Zeroed
 * news is empty. A thread of its own empties the rings, as a crowd of exits would overrun them. */
#pragma once

#include "accounts/accounts.h"
#include "base/thread.h"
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

/* Is given all that waits, oldest first, and returns how many it has taken. */
typedef size_t news_taker(void *context, const struct news_item *items, size_t count);

struct task_news {
    size_t ring_bytes;
    news_taker *take_at_once; /* by the thread, after each birth; or NULL */
    void *context;
    /* The rest is private. */
    pthread_t thread;
    pthread_mutex_t lock; /* of the rings and of what waits, while the thread runs */
    bool is_running;
    int bell;
    ARRAY(struct news_ring) rings;
    ARRAY(struct news_item) waiting;
    struct ring_scratch scratch;
};

/* Births, names and exits on one CPU. */
bool task_news_follow(struct task_news *news, pid_t root, int cpu, struct error *error);
/* The final counts of a counter that was placed with `exit_records`. */
bool task_news_add_counter(struct task_news *news, struct counter *counter, struct error *error);
/* Once all rings are there. */
bool task_news_start(struct task_news *news, struct error *error);
void task_news_take(struct task_news *news, news_taker *take);
void task_news_stop(struct task_news *news);
void task_news_close(struct task_news *news);

/* A task has its maker's name at first. The maker may be NULL. */
struct identity news_newborn(const struct news_item *birth, const struct identity *maker);
