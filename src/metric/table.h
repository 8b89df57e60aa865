/* The built-in metrics. Others reach them through metric.h. */
#pragma once

#include "metric/metric.h"

extern const struct metric built_in_metrics[];
extern const size_t built_in_metric_count;
