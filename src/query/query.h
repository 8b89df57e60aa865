/* The one query behind the hotspot table and every report: rows, heaviest first.
 * The reader's thread. A result is valid until the profile changes. */
#pragma once

#include "query/grouping.h"
#include "query/selection.h"

enum { QUERY_MAX_EVENTS = 9 };

enum children {
    CHILDREN_OFF,    /* a row's total is its own samples */
    CHILDREN_SHOWN,  /* totals include callees, and callers get rows */
    CHILDREN_RANKED, /* and rows are ranked by total */
};

struct query {
    struct selection selection;
    struct grouping grouping;
    uint16_t events[QUERY_MAX_EVENTS]; /* a column each */
    size_t event_count;
    size_t ranked; /* a column */
    enum children children;
    const char *search; /* a pattern, which keeps the rows that have it in a label; or NULL */
    double percent_limit;
    uint64_t least_samples; /* of a row's own */
    size_t row_limit;       /* 0 for none */
    size_t trend_length;    /* in refreshes; with any, rows that have just gone quiet are kept */
    /* A row is ranked by its share of this time, if that is higher; a zeroed range for none. */
    struct time_range compared;
    bool in_time_order;       /* where time is a sort key, it comes before the weight */
    bool finds_programs;      /* of each row */
    bool finds_named_callers; /* with children, where the rows are of functions */
    bool ranks_any_event;     /* a row needs no sample of the ranked one */
};

struct row {
    struct row_key key;
    struct row_sample sample;
    struct amount self[QUERY_MAX_EVENTS];
    uint64_t total_period;     /* of the ranked event, with callees */
    uint64_t stackless_period; /* its own, where the total leaves that out */
    struct values values;      /* of its own samples of the ranked event */
    uint64_t trend_period;
    uint64_t own_wait_period, idle_period,
        sampled_period;       /* of its own waits, if a key is one of theirs */
    uint64_t compared_period; /* its own, scaled to the same whole */
    /* How many programs its own samples of the ranked event ran in, and a task of the heaviest. */
    uint32_t program_count, program_task;
    uint32_t named_caller; /* that a function without a name runs under, plus one; or 0 */
    uint32_t last_stack;   /* so that recursion counts once */
    unsigned known_ways;   /* of the heap: a bit for each enum known_by */
    bool has_guess;        /* by type or field: for some of its samples that is a guess */
};

struct result {
    TABLE(struct row) all;
    ARRAY(const struct row *) rows; /* those to show, in order */
    ARRAY(float) trends;            /* for each of `all`: period a second, oldest first */
    size_t trend_length;
    uint16_t events[QUERY_MAX_EVENTS]; /* the query's */
    size_t column_count;
    struct amount whole[QUERY_MAX_EVENTS]; /* what 100% is */
    struct values whole_values;
    /* Of the ranked event. The last two are known only with children. */
    uint64_t idle_period, stackless_period, truncated_period;
    bool has_waits;    /* the ranked event is of waiting time */
    bool judges_waits; /* and a key is one of theirs */
    bool has_heap;
    bool has_branches, has_mispredictions; /* its samples are the entries of branch records */
    int cycles, instructions;              /* the columns that give an IPC, or -1 */
};

void query_run(struct profile *profile, const struct query *query, struct result *result);
void result_free(struct result *result);

double percent_of(uint64_t part, uint64_t whole);
/* Whether all of its waits are for work. */
static inline bool row_is_idle(const struct row *row)
{
    return row->idle_period && row->idle_period == row->own_wait_period;
}

const float *result_trend(const struct result *result, const struct row *row);
/* False if there are too few samples for the ratio to mean anything. */
bool result_ipc(const struct result *result, const struct row *row, double *ipc);
/* A ratio of two events is only true if they watched the same code for the same time. */
bool events_are_comparable(const struct profile *profile, struct time_range range,
                           const struct profile_event *one, const struct profile_event *other);
