/* Which recordings are the parts of one run of `record --switch-output`, and so share a clock and
 * their tasks. Our parts say so. perf's are known by the ids of their events, and those of our
 * earlier releases by their command line and their processes. The main thread. */
#pragma once

#include "base/clock.h"
#include "maps/task_history.h"
#include "perfdata/inventory.h"
#include "tasks/procfs.h"

struct run_part {
    const char *name;
    struct time_range samples; /* zeroed if it has none */
    uint64_t waits_from_ns;    /* when its first wait began; or 0 */
    /* Goes up by about one from each part of the run to the next; 0 if it is not known. */
    double position;
    uint64_t period_ns; /* after which a new part began, where `position` follows from that */

    /* What the parts of a run have in common. Each is 0 where the file does not tell. */
    uint64_t run_id, event_ids, invocation;
    struct id_list processes;
    size_t run;
};

struct recorded_run {
    struct time_range span;        /* from its first sample to its last */
    ARRAY(struct time_range) gaps; /* in which parts are missing */
    struct task_serials tasks;     /* for the reader of each part to go on with */
    size_t part_count;
};

/* A zeroed one is empty. */
struct recorded_runs {
    ARRAY(struct run_part) parts;
    ARRAY(struct recorded_run) list;
};

/* For each file, whose name must outlive the runs. One that may be a part is read through. */
void runs_survey(struct recorded_runs *runs, const struct input_file *input);
/* Then this. It also puts the parts of each run in their order, in the places that they have. */
void runs_settle(struct recorded_runs *runs, struct input_file *files, size_t count);
/* By the very name that was surveyed. NULL for a file that stands alone. */
struct recorded_run *runs_find(const struct recorded_runs *runs, const char *name);
void runs_free(struct recorded_runs *runs);
