/* Finds the bursts in a series, the highest first. The reader's thread. */
#pragma once

#include "query/series.h"

struct peak {
    struct time_range time;
    double rate, usual_rate; /* period a second: in it, and the median of the whole series */
};

struct peak_list {
    ARRAY(struct time_range) times;
};

/* The highest that is none of those `seen`, as wide as it stays above half of its height. Of waits,
 * the one that lost the most time. False if none is left that stands out. */
bool peak_find(const struct series *fine, const struct peak_list *seen, struct peak *peak);
/* The period that it has beyond the usual. */
double peak_excess(const struct peak *peak);
