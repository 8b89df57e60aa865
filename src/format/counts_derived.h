/* Where counts meet metrics: the formulas that a list of events allows. One thread. */
#pragma once

#include "count/counts.h"
#include "metric/metric.h"

struct derived {
    const struct counts *counts;
    ARRAY(struct formula) formulas; /* in the order of the metrics */
};

/* Puts the events of each ratio in one group. */
void derived_join_events(struct plan *plan);

void derived_open(struct derived *derived, const struct counts *counts);
void derived_close(struct derived *derived);
double derived_value(const struct derived *derived, const struct formula *formula,
                     const struct count *row);

/* What is shown beside an event's count: a metric, or else its rate. */
struct remark {
    double value; /* NAN for none */
    int decimals;
    const char *label;
};

struct remark derived_remark(const struct derived *derived, const struct count *row, size_t event);
