/* The rings that some events share: one for each CPU, or for each thread.
 *
 * The main thread changes a set; while the collector runs, only the collector touches it. */
#pragma once

#include "base/table.h"
#include "perf/ring.h"
#include "sample/sampled_event.h"

struct owned_ring {
    int owner; /* a CPU, or a thread */
    /* The ring belongs to an event that does nothing else, so that events can come and go. */
    int anchor;
    struct ring ring;
};

/* Whose records carry an id. */
struct route {
    uint64_t key;
    struct sampled_event *sampled;
    uint32_t stream;
};

struct ring_set {
    ARRAY(struct sampled_event *) events; /* not owned */
    size_t ring_bytes;
    size_t room;                    /* the number of rings that the size allows for */
    ARRAY(struct owned_ring) rings; /* by owner */
    TABLE(struct route) routes;
    bool mapped;
};

static inline bool ring_set_is_metadata(const struct ring_set *set)
{
    return set->events.items[0]->metadata;
}

struct ring_set *ring_set_create(struct sampled_event *first);
void ring_set_destroy(struct ring_set *set);

/* False if the event needs rings of another kind. */
bool ring_set_join(struct ring_set *set, struct sampled_event *sampled);
/* Does nothing for a stranger. False if no event is left. */
bool ring_set_leave(struct ring_set *set, const struct sampled_event *sampled);
/* Call when an event has closed descriptors. Closes the rings that nothing writes to any more. */
void ring_set_prune(struct ring_set *set);
/* The number of rings that its events need. */
size_t ring_set_need(const struct ring_set *set);

/* Opens the anchors that are missing, for rings of `ring_bytes`. */
bool ring_set_open(struct ring_set *set, struct error *error);
/* Maps the rings that are not, has `epoll` watch them, and leads every event into them. Fails
 * with the code ENOBUFS if the locked memory is not enough. */
bool ring_set_connect(struct ring_set *set, int epoll, struct error *error);
/* Until the next ring_set_connect(), what the events write goes nowhere. */
void ring_set_close(struct ring_set *set);
