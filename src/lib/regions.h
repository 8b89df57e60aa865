/* Named regions, as each thread has measured them. A thread changes its own record under its lock;
 * the writer takes the locks one by one. Records last as long as the process. */
#pragma once

#include <limits.h>
#include <pthread.h>

#include "lib/set.h"
#include "tasks/procfs.h"

enum { REGION_NAME_SIZE = 128 };

/* One name under one parent or, when tracing, one execution. */
struct region {
    char name[REGION_NAME_SIZE];
    struct region *parent, *first_child, *last_child, *next;
    uint64_t calls, elapsed_ns, began_ns;
    unsigned reads;               /* in this execution */
    struct count_tally *at_begin; /* the second half of `tallies` */
    struct count_tally tallies[];
};

struct region_thread {
    struct region_thread *next;
    pthread_mutex_t lock;
    pid_t tid;
    char comm[COMM_SIZE];
    pmutop_set *set;             /* NULL while paused, and after the thread's end */
    struct region *root, *inner; /* the root has no name, and is never open */
    uint64_t traced, untraced;   /* executions that were kept, and those beyond the limit */
    size_t untraced_depth;
};

struct region_log {
    pmutop_set *model; /* the events that each thread counts; never started */
    struct region_thread *first, *last;
    char output[PATH_MAX]; /* a pattern */
    char problem[256];
    bool traces;
    uint64_t began_ns;
};

/* The caller keeps the list of threads from changing. */
int region_log_write(const struct region_log *log);
