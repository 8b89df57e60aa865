/* What BPF programs measure, and the kernel has no event for: whether that works here. Any thread.
 */
#pragma once

#include "base/error.h"

/* Their codes among the software events, far from the kernel's own. Recordings hold them. */
enum { SOFTWARE_OFF_CPU = 0x7fff0001, SOFTWARE_WALL_CLOCK, SOFTWARE_HEAP };

/* 0 if this user can load a tracing program here, and else an errno. */
int tracing_try(void);
/* Says what a feature needs, from the errno of a failed load. Always false. */
bool tracing_explain(const char *feature, int code, struct error *error);
/* For a build without BPF. Always false. */
bool tracing_explain_absence(struct error *error);

/* Whether a program may read a task's memory in an interrupt or inside the scheduler. If not, the
 * cause is fit to follow a clause that names frames or stacks. */
bool tracing_may_read_user_memory(struct error *error);
/* The same question of any kernel, by its uname's release and version. */
bool tracing_reads_can_lock_up(const char *release, const char *version);
