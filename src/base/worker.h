/* A thread that runs slow jobs in order, and hands each back when it is done. It starts with the
 * first job. One thread, the owner, makes all of these calls, and none but the last waits or takes
 * a lock. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* The first member of a larger struct, which the owner allocates and frees. */
struct job {
    void (*run)(struct job *job);
    void (*finish)(struct job *job); /* for an owner with jobs of many kinds; else NULL */
    bool can_wait;                   /* lets the next job go first */
    struct job *next;
};

/* Jobs on their way from one thread to another. */
struct job_line {
    _Atomic(struct job *) sent; /* newest first */
    struct job *received;       /* oldest first; the receiver's own */
};

struct worker {
    const char *name;
    int bell; /* rung for each job that is done; not owned */
    size_t unfinished;
    bool started;
    pthread_t thread;
    sem_t work;
    struct job_line waiting, done;
    atomic_bool closing; /* ordered by `work` */
};

void worker_open(struct worker *worker, const char *name, int bell);
void worker_submit(struct worker *worker, struct job *job);
/* The next job that is done, or NULL. */
struct job *worker_take(struct worker *worker);
/* Waits for the job that is running, and gives every job that was not taken to `discard`. */
void worker_close(struct worker *worker, void (*discard)(struct job *job));
