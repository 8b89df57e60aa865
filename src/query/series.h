/* One event over time, step by step, and the part of it that a row or a function has. A series
 * remembers the steps that it has read, so keeping one up to date costs only the new steps. A
 * zeroed one is empty. The reader's thread. */
#pragma once

#include "query/selection.h"

struct series_request {
    uint16_t event;
    struct selection selection; /* its range is the time to read */
    /* The part: the samples in this zoom, if it has keys, or else those that have this function,
     * plus one, in their stack; or none. */
    struct zoom part;
    uint32_t part_function;
    bool of_sizes; /* the resident bytes that the heap tells of, in place of a rate */
};

/* Periods, which are not weighed by wall time. */
struct series_value {
    double whole, kernel, part;
    double samples; /* of the whole */
};

struct series_point {
    struct time_range time; /* of its step, as far as there was sampling */
    uint64_t serial, lost;
    struct series_value period;
};

struct series {
    struct series_request request;
    uint64_t idle_edition;
    ARRAY(struct series_point) points;
    uint64_t missing_ns; /* between them, in which nothing was sampled */
    bool has_waits;
};

/* Free the series first if names have changed since the last call. */
void series_update(struct series *series, struct profile *profile,
                   const struct series_request *request);
void series_free(struct series *series);

struct series_column {
    struct series_value rate; /* a second */
    bool has_losses;
    bool has_gap, is_gap; /* nothing was sampled in some of its time, or in any */
};

/* Columns of equal length, side by side. */
struct time_axis {
    uint64_t begin_ns, column_ns;
    size_t count;
};

static inline struct time_range axis_range(struct time_axis axis, size_t first, size_t end)
{
    return (struct time_range){axis.begin_ns + first * axis.column_ns,
                               axis.begin_ns + end * axis.column_ns};
}

/* The columns that a range touches; none if `end` is not above `first`. */
struct column_span {
    size_t first, end;
};

struct column_span axis_columns(struct time_axis axis, struct time_range range);
/* What a period that is spread evenly over a time adds to a column's rate. */
double axis_rate(const struct profile *profile, struct time_axis axis, size_t column,
                 struct time_range time);
void series_plot(const struct series *series, const struct profile *profile, struct time_axis axis,
                 struct series_column *columns);

/* The least round length that is no shorter: 1, 2 or 5 of a unit, 15 or 30 seconds, and so on. */
uint64_t round_length_above(uint64_t length_ns);
/* The next one below a length, or 10 ms. */
uint64_t round_length_below(uint64_t length_ns);
