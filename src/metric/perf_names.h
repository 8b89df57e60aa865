/* perf's names for the metrics that we have too. Any thread. */
#pragma once

#include "metric/metric.h"

/* The list, with our names in place of perf's. One that the user has defined stays. The caller
 * frees it. */
char *metric_names_from_perf(const struct metric_list *own, const char *names);
