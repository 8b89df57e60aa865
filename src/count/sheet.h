/* The rows of a board: summed by process, tree, thread, cgroup, CPU, core or socket, and sorted.
 * A sheet is valid until its board ticks. A zeroed one is empty. The main thread. */
#pragma once

#include "count/board.h"

enum sheet_layout {
    LAYOUT_PROCESSES,
    LAYOUT_TREE,
    LAYOUT_THREADS,
    LAYOUT_CGROUPS,
    LAYOUT_CPUS,
    LAYOUT_CORES,
    LAYOUT_SOCKETS,
    LAYOUT_COUNT,
};

struct sheet_row {
    uint64_t key;            /* the same from tick to tick */
    struct account *account; /* of a thread or process */
    struct machine_cpu place;
    int members; /* live threads, a cgroup's processes, or CPUs */
    bool exited, hidden;
    struct count_tally tallies[BOARD_SLOTS]; /* in a tree, with the descendants */
    size_t parent, first_source;             /* NO_NODE for none */
    size_t descendants;                      /* those listed, which follow it */
    int depth;
    bool last_sibling;
};

struct sheet_source {
    const struct history *history;     /* or NULL */
    const struct count_tally *tallies; /* or NULL */
    size_t next;
};

struct sheet_query {
    enum sheet_layout layout;
    bool since_start;
    const char *search;            /* in the name or id; may be empty */
    const struct account *process; /* only this one; or NULL */
    uint32_t cgroup;               /* only this one, plus one; or 0 */
    /* The highest come first, and NAN last. Without it, rows are in the order of their ids. */
    double (*rank)(const void *context, const struct sheet_row *row);
    const void *context;
};

struct sheet {
    struct board *board;
    struct sheet_query query;
    double seconds;
    ARRAY(struct sheet_row) all;
    ARRAY(struct sheet_row *) rows; /* those to show, in order */
    ARRAY(struct sheet_source) sources;
    struct sheet_row total;
    size_t processes, threads; /* that live */
};

/* Reuses the sheet's memory. */
void sheet_build(struct sheet *sheet, struct board *board, const struct sheet_query *query);
/* The last minute of the row at a position; the last tick is the latest. */
void sheet_ticks(const struct sheet *sheet, size_t position, float ticks[BOARD_TICKS][BOARD_SLOTS]);
/* Of a task or cgroup. */
const char *sheet_name(const struct sheet *sheet, const struct sheet_row *row);
void sheet_free(struct sheet *sheet);
