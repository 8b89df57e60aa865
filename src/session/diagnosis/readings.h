/* What the kernel counts of a target anyway, read every few seconds for the diagnosis. The dearer a
 * reading is, the later comes the next. Zeroed readings are empty. The main thread. */
#pragma once

#include "base/table.h"
#include "tasks/clients.h"
#include "tasks/target.h"
#include "tasks/throttling.h"

enum { READINGS_KEPT = 16 };

#define LEAST_GROWTH 1e6 /* bytes a second */

/* Totals since the first reading, so that any two give the figures of the time between them. */
struct target_reading {
    uint64_t time_ns;
    uint64_t number;
    uint64_t running_ns, queued_ns; /* on a CPU, and waiting for one */
    uint64_t busiest_ns;            /* of the thread that ran most, while that stays the same one */
    uint64_t fullest_ns;            /* of the thread that most wanted a CPU */
    uint64_t periods, throttled_periods;
    uint64_t waiting_clients;
    uint64_t backlogs;      /* readings at which several clients waited, or one had for long */
    uint64_t disk_bytes;    /* read and written */
    uint64_t private_bytes; /* a level, as are the rest */
    unsigned threads, cpus;
    bool may_serve; /* it listens on a socket, or we cannot tell */
};

struct read_thread {
    pid_t key;
    uint64_t running_ns, queued_ns;
};

struct read_threads {
    TABLE(struct read_thread) all;
};

struct readings {
    struct target_reading first;
    struct target_reading last[READINGS_KEPT]; /* oldest first */
    size_t count;

    uint64_t due_ns;
    struct read_threads threads;
    pid_t busiest;
    uint64_t cpu_ns, sampled_ns, disk_bytes; /* at the last reading, as is the next */
    struct throttling throttling;
    struct listeners listeners;
    char cgroup_root[256];
};

/* Of processes and cgroups; other targets get none. `sampled_ns` is the least CPU time that the
 * samples so far stand for, which covers processes that have left their parents. */
void readings_take(struct readings *readings, const struct target *target, uint64_t sampled_ns);
/* In bytes a second. */
double readings_growth(const struct target_reading *from, const struct target_reading *to);
/* The whole run starts anew. */
void readings_zero(struct readings *readings);
void readings_free(struct readings *readings);
