/* Which samples a view or a report is about. Plain values; the lists are not owned. */
#pragma once

#include "profile/profile.h"

/* A zoom sets what 100% is. Each field is 0 when off. */
struct zoom {
    uint32_t process_serial, thread_serial;
    uint32_t comm, object, file;  /* strings, each plus one */
    uint32_t function, line, cpu; /* each plus one */
    bool kernel_only;
    bool hide_idle;
};

/* A filter hides samples, and leaves the shares of the rest as they were. */
struct filters {
    const char *comms, *objects, *symbols; /* comma-separated; NULL for all */
    const char *processes, *threads;
    const struct cpus *cpus;
    bool hide_kernel, hide_user;
};

struct selection {
    enum window window;
    struct zoom zoom;
    struct filters filters;
    bool without_inlined; /* leaves inlined functions out of stacks */
};

enum verdict {
    SITE_SHOWN,
    SITE_FILTERED, /* part of the whole, though its own function is hidden */
    SITE_HIDDEN,   /* part of the whole, and hidden with all its callers */
    SITE_OUTSIDE,
    SITE_IDLE,
};

bool zoom_equal(const struct zoom *one, const struct zoom *other);
/* Without the parts that pick code: a view of one function shows it whole. */
struct zoom zoom_of_tasks(const struct zoom *zoom);

enum verdict selection_judge(const struct selection *selection, struct profile *profile,
                             const struct site *site);
/* For a caller, which a zoom to an object or the kernel leaves out as a filter does. */
bool selection_shows_function(const struct selection *selection, struct profile *profile,
                              uint32_t function);
