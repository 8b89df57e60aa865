/* off-cpu, the one event that the kernel does not have: a BPF program measures it. Any thread. */
#pragma once

#include "base/error.h"

/* Its code among the software events, far from the kernel's own. */
enum { SOFTWARE_OFF_CPU = 0x7fff0001 };

/* 0 if this user can load a tracing program here, and else an errno. */
int off_cpu_try(void);
/* Says what off-cpu needs, from the errno of a failed load. Always false. */
bool off_cpu_explain(int code, struct error *error);
/* For a build without BPF. Always false. */
bool off_cpu_explain_absence(struct error *error);
