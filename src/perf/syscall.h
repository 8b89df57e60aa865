/* The one call of perf_event_open. It has a file to itself so that tests can link a stand-in. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

/* A descriptor, or -1 with errno set. */
int perf_syscall_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
                      unsigned long flags);
