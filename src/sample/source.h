/* One event as it is open: its descriptors, and what they have read.
 *
 * The main thread opens it; while the collector runs, only the collector touches it. */
#pragma once

#include "bpf/filter.h"
#include "event/open.h"
#include "event/target.h"
#include "sample/batch.h"

struct reading {
    uint64_t value, enabled_ns, running_ns, lost; /* as the kernel writes them */
    uint64_t foreign_ns;
};

/* A part of the event on one CPU, which is opened once for each scope. */
struct stream {
    int cpu; /* -1 for any */
    size_t part;
    enum {
        STREAM_SAMPLED,
        STREAM_TIMED,   /* on a CPU that is watched only to time the multiplexing */
        STREAM_FOREIGN, /* on a core type that lacks the event: only the time there is read */
    } use;
    int latest; /* the descriptor for the last scope; or -1 */
};

struct opened {
    int descriptor;
    pid_t thread; /* of a source that follows tasks */
    uint32_t stream;
    bool connected; /* to a ring */
    uint64_t id;    /* that its records carry */
};

struct source {
    struct event event;
    uint16_t id;
    bool metadata;               /* carries mmap, comm, fork and exit, and no samples */
    bool focused;                /* samples one process, in place of the source with the same id */
    bool per_task;               /* otherwise per CPU */
    bool per_thread;             /* and then once for each thread, on any CPU, and not inherited */
    const struct filter *filter; /* that may keep its samples out of the rings; or NULL */
    struct perf_event_attr *attrs; /* by part */
    struct layout layout;
    ARRAY(struct stream) streams;
    ARRAY(struct opened) opened;

    struct reading last, before_batch, before_that;
    struct reading of_closed; /* the descriptors of threads that have ended */
    double running_share;
    uint64_t created_ns, next_reading_ns;
    uint64_t lost_in_records, lost_reported;
    bool heard;                /* a sample has come */
    bool was_full, newly_full; /* one of its rings: at some time, and since the last reading */
};

/* `sampling` has the fields that the event itself does not set. Opens nothing. */
struct source *source_create(const struct event *event, const struct perf_event_attr *sampling);
void source_destroy(struct source *source);

/* Chooses the CPUs, once it is known how the source follows its target. */
void source_plan_streams(struct source *source, const struct target *target);
/* Opens a group of sources, disabled, for one more scope. Returns 0, or the errno and who failed.
 */
int source_open_group(struct source *const *group, size_t count, struct scope scope,
                      size_t *failed);
void source_enable(const struct source *source, bool enabled);
/* Appends the threads that it is open for. */
void source_list_threads(const struct source *source, struct id_list *threads);
/* `threads` is sorted. */
void source_close_threads(struct source *source, const struct id_list *threads);

/* Adds what the kernel has lost and counted since the last call. Reading disturbs other CPUs, so
 * it is skipped as often as it is costly, unless this is the `last` time. */
void source_account(struct source *source, bool last, struct tally *tally);
/* For a source that is not accounted: the records lost since the last call. */
uint64_t source_take_lost(struct source *source);
void source_add_reading(const struct source *source, const struct opened *opened,
                        struct reading *sum);
