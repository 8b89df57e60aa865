/* What this user may measure, learnt by trying, and how to get more. Any thread. */
#pragma once

#include "base/error.h"
#include "perf/open.h"

struct rights {
    int paranoid;  /* kernel.perf_event_paranoid */
    int refusal;   /* the errno if nothing at all is allowed, else 0 */
    bool kernel;   /* may see the kernel's share of its own tasks */
    bool everyone; /* may watch whole CPUs */
};

struct rights rights_probe(void);

/* The cause and fix of EACCES, EPERM or ENOSYS from event_open(). Always false. */
bool rights_explain(const char *name, const struct perf_event_attr *attr, struct scope scope,
                    int code, struct error *error);

/* Whether the limits on the locked memory of ring buffers are waived. */
bool rights_lock_any_memory(void);
/* Lifts the soft limits on descriptors and locked memory to the hard ones. */
void rights_raise_limits(void);
