/* The thread that sleeps in epoll, runs a round when a ring passes its watermark or the timer
 * fires, and publishes batches.
 *
 * It takes no commands. To change anything, the main thread stops it, which hands over the intake
 * and the histogram's writing side, and starts it again. */
#pragma once

#include "base/thread.h"
#include "sample/ring_reader.h"

struct collector {
    struct intake intake;
    uint64_t interval_ns;
    uint64_t began_ns, next_batch_ns;
    int epoll, stop_bell;
    int batch_bell; /* rung for each batch */
    pthread_t thread;
    bool running;
    struct priority priority; /* the caller's own */
};

/* Expects a zeroed collector. On failure too, the caller calls collector_close(). */
bool collector_open(struct collector *collector, uint64_t interval_ns, struct error *error);
void collector_close(struct collector *collector);

bool collector_start(struct collector *collector, struct error *error);
/* The rings fill meanwhile, so the caller has the collector's priority until it starts it again or
 * calls collector_stay_stopped(). */
void collector_stop(struct collector *collector);
void collector_stay_stopped(struct collector *collector);

/* While it is stopped. An added event has a ring set, but no rings yet. Removing one takes its
 * last samples. */
void collector_add(struct collector *collector, struct sampled_event *sampled);
void collector_remove(struct collector *collector, struct sampled_event *sampled);
bool collector_open_off_cpu(struct collector *collector, const struct event *event, uint16_t id,
                            const struct target *target, const struct sampling *sampling,
                            struct error *error);
/* If there is one, stops the collector and takes its last samples. */
void collector_close_off_cpu(struct collector *collector);
/* A round and a batch, now. False if the reader has no batch to spare. */
bool collector_flush(struct collector *collector);
