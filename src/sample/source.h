/* One event as it is open: a ring on each CPU, and the descriptors that write to it.
 *
 * The main thread opens it; while the collector runs, only the collector touches it. */
#pragma once

#include "event/open.h"
#include "event/target.h"
#include "sample/batch.h"
#include "sample/ring.h"

struct reading {
    uint64_t value, enabled_ns, running_ns, lost; /* as the kernel writes them */
    uint64_t foreign_ns;
};

struct stream {
    int cpu;
    size_t part;
    bool foreign;     /* of a core type that lacks the event: only the time there is read */
    struct ring ring; /* unmapped on a CPU that is watched only to time the multiplexing */
    /* The ring belongs to an event of our own, so that it outlives any task and never hangs up. */
    int anchor;
    ARRAY(int) descriptors;
};

struct source {
    struct event event;
    uint16_t id;
    bool metadata; /* carries mmap, comm, fork and exit, and no samples */
    bool focused;  /* samples one process, in place of the source with the same id */
    bool per_task; /* otherwise per CPU */
    struct perf_event_attr attrs[EVENT_MAX_PARTS];
    struct layout layout;
    ARRAY(struct stream) streams;

    struct reading last, before_batch, before_that;
    double running_share;
    uint64_t created_ns, next_reading_ns;
    uint64_t lost_in_records, lost_reported;
    bool was_full, newly_full; /* one of its rings: at some time, and since the last reading */
};

/* `sampling` has the fields that the event itself does not set. Opens nothing. */
struct source *source_create(const struct event *event, const struct perf_event_attr *sampling);
void source_destroy(struct source *source);

/* Fails with the code ENOBUFS if the locked memory is not enough. */
bool source_open_rings(struct source *source, const struct target *target, size_t ring_bytes,
                       struct error *error);

/* Opens a group of sources, disabled, for one more scope. Returns 0, or the errno and who failed.
 */
int source_open_group(struct source *const *group, size_t count, struct scope scope,
                      size_t *failed);
void source_enable(const struct source *source, bool enabled);

/* Adds what the kernel has lost and counted since the last call. Reading disturbs other CPUs, so
 * it is skipped as often as it is costly, unless this is the `last` time. */
void source_account(struct source *source, bool last, struct tally *tally);
/* For a source that is not accounted: the records lost since the last call. */
uint64_t source_take_lost(struct source *source);
