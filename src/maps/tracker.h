/* Keeps the address spaces of a running machine: applies its metadata in time order, and reads
 * /proc for what no record has told. The collector's thread. */
#pragma once

#include "base/pool.h"
#include "maps/discover.h"
#include "maps/moved_code.h"
#include "maps/task_history.h"
#include "tasks/procfs.h"

struct fresh_exec {
    int32_t pid;
    char name[COMM_SIZE];
};

struct tracker {
    struct task_history *history;
    meta_visitor *listener; /* hears of all that is applied; or NULL */
    void *listener_context;
    bool reads_proc;
    bool members_only; /* the rings tell of every process, and only known ones matter */
    bool inherited;    /* the events belong to tasks, and can be taken from them */
    struct moved_code moved;
    ARRAY(struct fresh_exec) unmapped;
    char unwatched[COMM_SIZE];  /* the last program that they were taken from; or empty */
    ARRAY(struct meta) pending; /* in order of arrival */
    struct pool texts;          /* theirs */
    uint64_t newest_time, applied_time, forgotten_time, doubted_time;
    uint64_t unqueued_time;      /* of the newest that tracker_apply_now() was given */
    struct sample_origin origin; /* of the last sample */
    bool origin_has_mappings;
};

void tracker_free(struct tracker *tracker);
/* Tells the spaces of the running kernel, which covers all kernel addresses. */
void tracker_add_kernel(struct tracker *tracker);
/* Reads a process and its threads now, rather than at their first sample. */
void tracker_discover(struct tracker *tracker, int32_t pid);

void tracker_queue(struct tracker *tracker, const struct meta *meta);
/* Applies the queued records up to a time, in order. */
void tracker_apply_until(struct tracker *tracker, uint64_t time);
/* For what has no ring to come through. */
void tracker_apply_now(struct tracker *tracker, const struct meta *meta);
/* After lost metadata: drops the threads that are gone, and reads the rest again when sampled. */
void tracker_doubt(struct tracker *tracker);
/* The listener hears anew of every known process that is alive, as /proc has it. */
void tracker_tell_again(struct tracker *tracker);
/* Call between rounds. It does so only now and then, and returns whether it has. */
bool tracker_forget_old(struct tracker *tracker);

/* Most processes of a machine only ever show up in the kernel, as they wake and sleep. */
static inline bool sample_needs_mappings(const struct sample *sample)
{
    return sample->mode != PERF_RECORD_MISC_KERNEL || sample->chain_length || sample->extras;
}

void tracker_relocate(struct tracker *tracker, const struct sample *sample);

static inline const struct sample_origin *tracker_origin(struct tracker *tracker,
                                                         const struct sample *sample)
{
    const struct sample_origin *origin = &tracker->origin;
    if (sample->tid != origin->tid || sample->pid != origin->pid || sample->time < origin->from ||
        sample->time >= origin->until ||
        (!tracker->origin_has_mappings && sample_needs_mappings(sample)))
        tracker_relocate(tracker, sample);
    return origin;
}
