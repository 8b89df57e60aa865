/* One event as it is open: its descriptors, and what they have read.
 *
 * The main thread opens it; while the collector runs, only the collector touches it. */
#pragma once

#include "bpf/filter.h"
#include "event/trial.h"
#include "perf/decode.h"
#include "sample/batch.h"
#include "tasks/target.h"

struct event_reading {
    struct reading counter; /* this and the next as the kernel writes them */
    uint64_t lost;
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
    pid_t thread; /* of an event that follows tasks */
    uint32_t stream;
    bool connected; /* to a ring */
    uint64_t id;    /* that its records carry */
};

struct sampled_event {
    struct event event;
    uint16_t id, branch_event; /* the second as a sample has it */
    bool metadata;             /* carries mmap, comm, fork and exit, and no samples */
    bool without_heirs;        /* what its processes start must not inherit it */
    bool focused;              /* samples one process, in place of the event with the same id */
    enum sample_part part;
    bool per_task;               /* otherwise per CPU */
    bool per_thread;             /* and then once for each thread, on any CPU, and not inherited */
    const struct filter *filter; /* that may keep its samples out of the rings; or NULL */
    struct perf_event_attr *attrs; /* by part */
    struct layout layout;
    ARRAY(struct stream) streams;
    ARRAY(struct opened) opened;
    ARRAY(int) holders; /* see event_is_uprobe() */

    bool paused;
    bool waiting; /* has descriptors that are to be enabled once they have rings */
    bool has_run; /* since it was opened */

    struct event_reading last, before_batch, before_that;
    struct event_reading of_closed; /* the descriptors of threads that have ended */
    double running_share;
    uint64_t created_ns, next_reading_ns;
    uint64_t lost_in_records, lost_reported;
    bool heard;                /* a sample has come */
    bool was_full, newly_full; /* one of its rings: at some time, and since the last reading */
};

/* `sampling` has the fields that the event itself does not set. Opens nothing. */
struct sampled_event *sampled_event_create(const struct event *event,
                                           const struct perf_event_attr *sampling);
void sampled_event_destroy(struct sampled_event *sampled);

/* Chooses the CPUs, once it is known how the event follows its target. */
void sampled_event_plan_streams(struct sampled_event *sampled, const struct target *target);
/* Opens a group of events, disabled, for one more scope. Returns 0, or the errno and who failed.
 */
int sampled_event_open_group(struct sampled_event *const *group, size_t count, struct scope scope,
                             size_t *failed);
void sampled_event_enable(const struct sampled_event *sampled, bool enabled);

static inline bool sampled_event_misses_new_threads(const struct sampled_event *sampled)
{
    return sampled->per_thread || (sampled->per_task && sampled->without_heirs);
}

/* Appends the threads that it is open for. */
void sampled_event_list_threads(const struct sampled_event *sampled, struct id_list *threads);
/* `threads` is sorted. */
void sampled_event_close_threads(struct sampled_event *sampled, const struct id_list *threads);

/* Adds what the kernel has lost and counted since the last call. Reading disturbs other CPUs, so
 * it is skipped as often as it is costly, unless this is the `last` time. */
void sampled_event_account(struct sampled_event *sampled, bool last, struct tally *tally);
/* For an event that is not accounted: the records lost since the last call. */
uint64_t sampled_event_take_lost(struct sampled_event *sampled);
void sampled_event_add_reading(const struct sampled_event *sampled, const struct opened *opened,
                               struct event_reading *sum);
