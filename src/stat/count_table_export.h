/* The rows of a table as counts, so that a dashboard can be saved. The main thread. */
#pragma once

#include "count/counts.h"
#include "stat/count_table.h"

/* Not for cgroups, which counts cannot be split by. The caller frees the counts. */
void count_table_to_counts(const struct count_table *count_table, struct counts *counts);
