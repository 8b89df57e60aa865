/* The rows of live counts: summed by process, tree, thread, cgroup, CPU, core or socket, and
 * sorted. A table is valid until its counts tick. A zeroed one is empty. The main thread. */
#pragma once

#include "stat/live_counts.h"

enum count_table_layout {
    LAYOUT_PROCESSES,
    LAYOUT_TREE,
    LAYOUT_THREADS,
    LAYOUT_CGROUPS,
    LAYOUT_CPUS,
    LAYOUT_CORES,
    LAYOUT_SOCKETS,
    LAYOUT_COUNT,
};

struct count_row {
    uint64_t key;            /* the same from tick to tick */
    struct account *account; /* of a thread or process */
    struct machine_cpu place;
    int members; /* live threads, a cgroup's processes, or CPUs */
    bool exited, hidden;
    char state; /* of a task; a process runs or waits for a disk if any of its threads does */
    double resident_bytes;                  /* in a tree, with the descendants */
    struct count_tally tallies[LIVE_SLOTS]; /* in a tree, with the descendants */
    size_t parent, first_source;            /* NO_NODE for none */
    size_t descendants;                     /* those listed, which follow it */
    int depth;
    bool last_sibling;
};

struct count_table_source {
    const struct history *history;     /* or NULL */
    const struct count_tally *tallies; /* or NULL */
    size_t next;
};

struct count_table_query {
    enum count_table_layout layout;
    bool since_start;
    const char *search;            /* a pattern for the name, or the start of the id */
    const struct account *process; /* only this one; or NULL */
    uint32_t cgroup;               /* only this one, plus one; or 0 */
    /* The highest come first, and NAN last. Without it, rows are in the order of their ids. */
    double (*rank)(const void *context, const struct count_row *row);
    const void *context;
};

struct count_table {
    struct live_counts *live;
    struct count_table_query query;
    double seconds;
    ARRAY(struct count_row) all;
    ARRAY(struct count_row *) rows; /* those to show, in order */
    ARRAY(struct count_table_source) sources;
    struct count_row total;
    size_t processes, threads; /* that live */
};

/* Reuses the table's memory. */
void count_table_build(struct count_table *count_table, struct live_counts *live,
                       const struct count_table_query *query);
/* The last minute of the row at a position; the last tick is the latest. */
void count_table_ticks(const struct count_table *count_table, size_t position,
                       float ticks[HISTORY_TICKS][LIVE_SLOTS]);
/* Of a task or cgroup. */
const char *count_table_name(const struct count_table *count_table, const struct count_row *row);
void count_table_free(struct count_table *count_table);
