/* The user's configuration: named sets of events, metrics of their own, columns, and the daemon's
 * stacks. A zeroed one is empty. One thread. */
#pragma once

#include <limits.h>

#include "metric/metric.h"

#define DEFAULT_SET "default"

struct event_set {
    char *name, *events;
    size_t line;
};

struct config {
    char path[PATH_MAX]; /* empty if the user has no home to keep one in */
    bool is_event_list;  /* PerfSuite's XML, which is only read */
    ARRAY(struct event_set) sets;
    struct metric_list metrics;
    bool daemon_copies_no_stacks;
    char *process_columns; /* with commas between them; or NULL */
};

/* A NULL path is the user's own file, which need not exist. On failure too, the caller frees. */
bool config_load(struct config *config, const char *path, struct error *error);
/* A set's events, or NULL. */
const char *config_set(const struct config *config, const char *name);
/* A list of events with each set's name replaced; without a list, the default set or NULL. The
 * caller frees it. */
char *config_expand(const struct config *config, const char *events);
/* Whether the events are known, in the sets that config_expand() would use. */
bool config_check_sets(const struct config *config, const char *events, struct error *error);
/* Appends a set to the file, where it overrides an earlier one of that name. */
bool config_save_set(const struct config *config, const char *name, const char *events,
                     struct error *error);
bool config_save_columns(const struct config *config, const char *columns, struct error *error);
void config_free(struct config *config);
