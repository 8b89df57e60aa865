/* How often CPU quotas have held cgroups back. Any thread. */
#pragma once

#include <stdint.h>

#include "tasks/cgroup_names.h"

/* Totals, which are zero without a quota. Only periods in which the cgroup ran count. */
struct throttling {
    uint64_t periods, throttled_periods;
    uint64_t throttled_ns; /* summed over the CPUs */
};

/* Of one cgroup, by where its hierarchy is mounted and its path there. */
struct throttling throttling_of_cgroup(const char *root, const char *path);
/* Of its cgroup or one above, whichever was throttled most. `root` is from cgroup_find_root(). */
struct throttling throttling_of_process(const char *root, pid_t pid);

/* Where a CPU controller of version 1 is mounted. */
#define CPU_CGROUP_ROOT "/sys/fs/cgroup/cpu"
