/* What the histogram hands to its reader: the stacks and keys seen for the first time, and the
 * counts since the last batch. Stacks and keys are numbered in order of arrival, across batches. */
#pragma once

#include "maps/task_history.h"
#include "perf/scaling.h"
#include "sample/labels.h"
#include "sample/values.h"
#include "tasks/procfs.h"

/* The offsets of the frames that have no module. */
enum frame_mark {
    MARK_TRUNCATED, /* stands for frames that are known to be missing */
    MARK_OVERFLOW,
    MARK_UNPROVEN, /* ends one that is whole only if its last functions are known roots */
    MARK_LATE,     /* starts one that was taken a moment after its sample's precise address */
    MARK_NO_STACK, /* stands for the callers of a sample that has none, among samples that do */
    MARK_PROCESS,  /* is the place of a figure that is of a process as a whole */
    /* The rest are places of memory. */
    MARK_EARLIER,
    MARK_KEPT,
    MARK_UNATTRIBUTED,
    MARK_FILES,
    MARK_SHARED,
    MARK_TOUCHED, /* ends the stack of the code that first wrote to a page */
    MARK_COUNT
};

/* Callers, innermost first, each at its call. */
struct batch_stack {
    uint32_t first_frame, frame_count;
    int32_t pid;
};

struct batch_labels {
    uint32_t first, count;
};

struct batch_key {
    struct frame leaf;
    uint32_t task;   /* in this batch */
    uint32_t stack;  /* or NO_ID */
    uint32_t labels; /* in this batch, plus one; 0 for a plain sample */
    uint16_t event;
    bool kernel;
};

/* For waiting time, `samples` counts the waits that ended, and so can be 0 beside a period. */
struct amount {
    uint64_t samples, period;
};

struct batch_count {
    uint32_t key;
    struct amount amount;
};

struct batch_values {
    uint32_t key;
    struct values values;
};

/* Counts that are of one CPU and one step of time. */
struct batch_run {
    uint64_t time_ns;
    uint32_t cpu; /* UINT32_MAX if it is not known */
    uint32_t first_count, end_count;
    uint32_t first_values, end_values;
};

/* Whether a hardware event's counter gives samples. They are awaited once it has counted. */
enum delivery { DELIVERY_UNKNOWN, DELIVERY_AWAITED, DELIVERY_WORKS, DELIVERY_SILENT };

/* One event's totals. `received` is the sum of its counts and `overflow`. */
struct tally {
    struct amount received, overflow;
    struct values overflow_values;
    uint64_t lost, throttled;
    double running_share; /* to scale this batch by; 0 if the last one holds */
    struct turns turns;
    enum delivery delivery;
    uint64_t counted; /* what the counter itself read, where samples can fall short of it */
};

struct batch {
    bool restarts; /* numbering starts anew with this batch */
    bool in_storm; /* the next ones will be as large */
    uint64_t end_ns;
    uint64_t lost_metadata;
    char unwatched[COMM_SIZE]; /* a program that the kernel took our events from; or empty */
    ARRAY(struct frame) frames;
    ARRAY(struct batch_stack) stacks;
    ARRAY(struct task) tasks;              /* one may be there more than once */
    ARRAY(struct batch_labels) label_sets; /* and so may these */
    ARRAY(struct label) labels;
    ARRAY(char) texts; /* a label's is at its value less one */
    ARRAY(struct batch_key) keys;
    ARRAY(struct batch_count) counts;
    ARRAY(struct batch_run) runs; /* they have each count once */
    ARRAY(struct batch_values) values;
    ARRAY(struct tally) tallies; /* by event */
    struct module_list released; /* the reader takes these over */
};

static inline void amount_add(struct amount *sum, struct amount amount)
{
    sum->samples += amount.samples;
    sum->period += amount.period;
}

/* Returns what there was to take. */
static inline struct amount amount_take(struct amount *sum, struct amount amount)
{
    struct amount taken = {MIN(sum->samples, amount.samples), MIN(sum->period, amount.period)};
    sum->samples -= taken.samples;
    sum->period -= taken.period;
    return taken;
}

static inline bool amount_is_empty(struct amount amount)
{
    return !amount.samples && !amount.period;
}
