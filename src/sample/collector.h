/* The thread that runs a live pipeline: it sleeps in epoll, runs a round when a producer's
 * descriptor wakes it or the timer fires, and publishes batches.
 *
 * It takes no commands. To change anything, the main thread stops it, which hands over the pipeline
 * and its producers, and starts it again. */
#pragma once

#include "base/thread.h"
#include "sample/pipeline.h"

struct collector {
    struct pipeline *pipeline;
    uint64_t interval_ns, longest_sleep_ns;
    uint64_t began_ns, next_batch_ns;
    uint64_t eager_ns; /* for so long after it began, it hardly sleeps */
    int epoll, stop_bell;
    int batch_bell; /* rung for each batch */
    pthread_t thread;
    bool running;
    struct priority priority; /* the caller's own */
};

/* Expects a zeroed collector. On failure too, the caller calls collector_close(). */
bool collector_open(struct collector *collector, struct pipeline *pipeline, uint64_t interval_ns,
                    struct error *error);
void collector_close(struct collector *collector);

/* Has it run a round whenever the descriptor becomes readable anew. */
void collector_watch(const struct collector *collector, int descriptor);

bool collector_start(struct collector *collector, struct error *error);
/* The rings fill meanwhile, so the caller has the collector's priority until it starts it again or
 * calls collector_stay_stopped(). */
void collector_stop(struct collector *collector);
void collector_stay_stopped(struct collector *collector);

/* While it is stopped: a round and a batch, now. False if the reader has no batch to spare. */
bool collector_flush(struct collector *collector);
