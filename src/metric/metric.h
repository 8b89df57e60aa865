/* Figures that are derived from counts: one table, for every view and format. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct metric {
    const char *name;  /* in JSON */
    const char *label; /* after the number, in text */
    const char *numerator, *denominator;
    double factor;
    int decimals;
};

extern const struct metric metrics[];
extern const size_t metric_count;

/* A metric, and where its inputs are in one list of events. */
struct formula {
    const struct metric *metric;
    size_t numerator;
    size_t denominator; /* ELAPSED_TIME for no event */
};

#define ELAPSED_TIME ((size_t)-1)

const struct metric *metric_named(const char *name);
/* Whether a name is that of a generic event, under any of its spellings and with any modifiers. */
bool metric_event_is(const char *name, const char *generic);

/* False if the list lacks an input, or `event` is not the numerator. A ratio takes only events that
 * count at the same levels: cycles:u does not go with instructions:k. */
bool metric_bind_at(const struct metric *metric, const char *const *names, size_t count,
                    size_t event, struct formula *formula);
/* The same for the first event that it works with. */
bool metric_bind(const struct metric *metric, const char *const *names, size_t count,
                 struct formula *formula);
/* `values` has one for each name. NAN if an input is NAN, or the divisor is 0. */
double formula_value(const struct formula *formula, const double *values, double elapsed_s);
