/* How a text report is laid out, beyond its rows. A zeroed one is the usual table. Plain values. */
#pragma once

#include "query/sort_keys.h"

#define DEFAULT_GRAPH_PCT 0.5

enum text_cell {
    CELL_SELF,
    CELL_TOTAL,
    CELL_RUNNING,
    CELL_SECONDS,
    CELL_WAITS,
    CELL_LONGEST,
    CELL_TAKEN,
    CELL_MISSED,
    CELL_CYCLES,
    CELL_SAMPLES,
    CELL_PERIOD,
    CELL_IPC,
    CELL_HELD,
    CELL_ALLOCATING,
    CELL_KNOWN,
    CELL_LABEL
};

enum { MOST_TEXT_COLUMNS = 64 };

struct text_columns {
    struct text_column {
        enum text_cell figure;
        size_t which; /* the sort key of a label; otherwise the query's column */
    } list[MOST_TEXT_COLUMNS];
    size_t count;
};

/* The stacks below each row. */
struct call_graph {
    enum { GRAPH_NONE, GRAPH_TREE, GRAPH_FRACTAL, GRAPH_FLAT, GRAPH_FOLDED } style;
    enum { ORDER_BY_TOTALS, FROM_CALLERS, FROM_CALLEES } order;
    enum { VALUE_PERCENT, VALUE_PERIOD, VALUE_SAMPLES } value;
    double least_pct;
    uint64_t most_branches; /* of one node; 0 for no limit */
};

struct text_layout {
    struct text_columns fields; /* in place of the usual figures */
    struct call_graph graph;
    const char *separator; /* in place of the padding; or NULL */
    bool is_quiet;         /* it has the rows alone */
    bool is_hierarchy;
    bool joins_events; /* in one table */
    bool shows_period;
};
