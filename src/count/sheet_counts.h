/* The rows of a sheet as counts, so that a dashboard can be saved. The main thread. */
#pragma once

#include "count/counts.h"
#include "count/sheet.h"

/* Not for cgroups, which counts cannot be split by. The caller frees the counts. */
void sheet_to_counts(const struct sheet *sheet, struct counts *counts);
