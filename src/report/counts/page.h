/* Counts as a page for a browser. One thread. */
#pragma once

#include "metric/topdown.h"
#include "report/counts/counts.h"
#include "stat/count_timeline.h"

/* One section for each run. */
void write_counts_page(const struct count_timeline *runs, size_t count,
                       struct metric_choice metrics, FILE *out);

/* For the parts of a page. `whole` is of the run's sum. */
void write_page_machine(const struct counts_machine *machine, FILE *out);
void write_page_counters(const struct derived *whole, FILE *out);
void write_page_topdown(const struct derived *whole, FILE *out);
void write_page_plots(const struct count_timeline *run, const struct derived *whole, FILE *out);

extern const char *const topdown_colours[TOPDOWN_SHARES];
