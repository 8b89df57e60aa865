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
    enum split split;
    const char *topdown_metrics, *topdown_note; /* stat_add_events() sets these, or leaves NULL */
};

/* Adds the events that the options ask for. Top-down can change their target and split. */
bool stat_add_events(struct stat_options *options, struct event_source source, struct plan *plan,
                     struct error *error);
