/* Which samples a view or a report is about. Plain values; the lists are not owned. */
#pragma once

#include "query/grouping.h"

/* A zoom sets what 100% is: the samples that have these values under some sort keys. A zeroed one
 * takes all. */
struct zoom {
    uint32_t values[SORT_KEY_COUNT];
    bool has[SORT_KEY_COUNT];
    uint8_t keys[SORT_KEY_COUNT], key_count; /* those that it has */
    bool kernel_only;
    bool hide_idle; /* CPUs */
    bool hide_idle_waits;
};

/* A filter hides samples, and leaves the shares of the rest as they were. */
struct filters {
    const char *comms, *objects, *symbols; /* comma-separated; NULL for all */
    const char *processes, *threads;
    const struct cpus *cpus;
    bool hide_kernel, hide_user, hide_unnamed;
    bool are_relative; /* what they hide is no part of the whole either */
};

struct selection {
    struct time_range range;
    struct zoom zoom;
    struct filters filters;
    bool without_inlined; /* leaves inlined functions out of stacks */
    bool of_stacks_only;  /* where only some samples have stacks, totals and traces are of those */
    bool keeps_commands;  /* traces end in their thread's own name, and not in its pool's */
};

enum verdict {
    SITE_SHOWN,
    SITE_FILTERED, /* part of the whole, though its own function is hidden */
    SITE_HIDDEN,   /* part of the whole, and hidden with all its callers */
    SITE_OUTSIDE,
    SITE_IDLE,
};

static inline bool zoom_has(const struct zoom *zoom, enum sort_key key)
{
    return zoom->has[key];
}

void zoom_set(struct zoom *zoom, enum sort_key key, uint32_t value);
void zoom_clear(struct zoom *zoom, enum sort_key key);
/* To the samples that are like this one under a key. It pins the names that this takes. */
void zoom_narrow(struct zoom *zoom, struct profile *profile, struct row_sample sample,
                 enum sort_key key);
bool zoom_equal(const struct zoom *one, const struct zoom *other);
/* Without the parts that pick code: a view of one function shows it whole. */
struct zoom zoom_of_tasks(const struct zoom *zoom);

/* To a row of a table. Its values must be pinned if the zoom is kept. */
struct zoom zoom_to_row(struct zoom zoom, const struct grouping *grouping, struct row_key key);

enum verdict selection_judge(const struct selection *selection, struct profile *profile,
                             const struct site *site);
/* For a caller, which a zoom to an object or the kernel leaves out as a filter does. */
bool selection_shows_function(const struct selection *selection, struct profile *profile,
                              uint32_t function);
