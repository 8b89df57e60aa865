/* Where counts meet metrics: the formulas that a list of events allows. One thread. */
#pragma once

#include <jansson.h>

#include "count/counts.h"
#include "metric/inputs.h"

/* A zeroed one has the built-in metrics, and singles none out. */
struct metric_choice {
    const struct metric_list *own;
    const char *names; /* of metrics and groups that were asked for, or NULL */
};

struct bound_metric {
    const struct metric *metric;
    struct formula formula;        /* empty for one that was asked for and lacks an event */
    char lacking[EVENT_NAME_SIZE]; /* that event */
    bool chosen;
    unsigned levels;
    size_t saved_at; /* its place in a row, if a file gave its values; else 0 */
};

struct derived {
    const struct counts *counts;
    ARRAY(struct bound_metric) metrics; /* in the table's order; once for each set of levels */
    struct metric *saved;               /* those that only the file knows */
};

void derived_open(struct derived *derived, const struct counts *counts,
                  struct metric_choice choice);
void derived_close(struct derived *derived);
double derived_value(const struct derived *derived, const struct bound_metric *bound,
                     const struct count *row);
/* The same for a row of a part, which may be NULL: a region's rates are over its own time. */
double derived_part_value(const struct derived *derived, const struct bound_metric *bound,
                          const struct counts_part *part, const struct count *row);
/* The first value that a metric has in a row; else NAN. */
double derived_named(const struct derived *derived, const char *name, const struct count *row);
/* Whether this is the binding that stands for its metric: the first with a total, or the first. */
bool derived_is_foremost(const struct derived *derived, const struct bound_metric *bound);

/* To follow the label, where a metric has other values at other levels: ", in user space". */
const char *derived_levels_text(const struct derived *derived, const struct bound_metric *bound);
/* Whether a metric is worth a column or a plot: it was asked for, or is among the most telling. */
bool derived_is_headline(const struct derived *derived, const struct bound_metric *bound);

struct metric_reason {
    char text[2 * REASON_SIZE];
};
/* Why a metric has no total. */
struct metric_reason derived_reason(const struct derived *derived,
                                    const struct bound_metric *bound);

/* The counts with their metrics. The caller owns the result. */
json_t *derived_to_json(const struct derived *derived);

/* What is shown beside an event's count: a metric, or else its rate. */
struct remark {
    double value; /* NAN for none */
    int decimals;
    const char *label;
};

struct remark derived_remark(const struct derived *derived, const struct count *row, size_t event);
