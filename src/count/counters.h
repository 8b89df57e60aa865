/* A plan's events, open in one place: on a thread, a CPU, or a cgroup on a CPU.
 * A zeroed set is closed. One thread at a time. */
#pragma once

#include "count/plan.h"
#include "perf/scaling.h"

struct placement {
    struct scope scope;
    int cpu;               /* or -1, to follow a task everywhere */
    bool sockets;          /* the uncore events; otherwise all the others */
    bool inherit;          /* covers the threads and children that start later */
    bool from_exec;        /* starts by itself, at the task's exec */
    bool exit_records;     /* each heir writes its own count to a ring when it exits */
    bool without_hardware; /* only the events that need no counter of the CPU */
    bool inside; /* for the calling thread: periods are honoured, and registers are mapped */
};

/* One part of one event. */
struct counter {
    int descriptor;
    size_t event, part;
    size_t leader; /* a counter; itself if it leads */
    struct reading now, before;
    struct perf_event_mmap_page *page; /* where it can be read without a system call */
    bool on_some_cores;                /* it follows a task, and some core types lack its event */
};

/* How long a task was on one CPU. */
struct presence {
    struct counter counter;
    int cpu;
    uint64_t recent_ns; /* between the last two readings */
};

struct counters {
    const struct plan *plan; /* outlives the set */
    struct placement placement;
    ARRAY(struct counter) list;
    ARRAY(struct presence) presence; /* for a task whose events count on some CPUs only */
    ARRAY(int) holders;              /* see event_is_uprobe() */
};

/* They start disabled. A task that is gone gives ESRCH. */
bool counters_open(struct counters *counters, const struct plan *plan, struct placement placement,
                   struct error *error);
void counters_enable(const struct counters *counters, bool on);
/* Adds what has been counted since the last call to a tally for each event of the plan. */
void counters_read(struct counters *counters, struct count_tally *tallies);
/* The same, without a system call where that is allowed. Only for the thread that is counted. */
void counters_read_inside(struct counters *counters, struct count_tally *tallies);
/* Only brings each counter's `now` up to date. */
void counters_fetch(struct counters *counters);
/* From `before` to `now`, which becomes the next `before`. */
struct reading counter_take_difference(struct counter *counter);
void counters_close(struct counters *counters);

static inline struct reading reading_weighed(struct reading reading, const struct event_part *part)
{
    reading.value *= MAX(part->weight, 1);
    return reading;
}

/* Adds a reading of one of an event's parts, which is scaled alone. */
static inline void tally_add_part(struct count_tally *tally, const struct event *event, size_t part,
                                  struct reading reading)
{
    if (event->part_count > 1 && event_is_weighted(event))
        tally_add_term(tally, reading_weighed(reading, &event->parts[part]), part);
    else
        tally_add_reading(tally, reading);
}
