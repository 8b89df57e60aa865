/* What the parts of `pmutop stat` share. */
#pragma once

#include "cli/options.h"
#include "count/counts.h"
#include "metric/cpu_events.h"

struct stat_options {
    struct options common;
    size_t detail;
    uint64_t interval_ms, interval_count, repeats;
    const char *separator;
    bool append, topdown, mpi;
    bool no_events, lists_runs, sums_intervals, hides_summary_mark;
    bool has_plain_numbers, syncs, quiet;
    uint64_t delay_ns;
    const char *before, *after; /* shell commands for each run; or NULL */
    FILE *log;                  /* of --log-fd; or NULL */
    enum split split;
    const char *topdown_metrics, *topdown_note; /* stat_add_events() sets these, or leaves NULL */
};

extern const struct option_group stat_run_options, stat_split_options, stat_output_options;

bool stat_check_options(const struct stat_options *options, struct error *error);
/* Adds the events that the options ask for. Top-down can change their target and split. */
bool stat_add_events(struct stat_options *options, struct event_source source, struct plan *plan,
                     struct error *error);
