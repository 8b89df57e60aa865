/* Who belongs to a target, as a loader tells its BPF programs. */
#pragma once

enum { MEMBERSHIP_MOST_CGROUPS = 64, MEMBERSHIP_CPU_WORDS = 128 };
enum membership_kind { OF_ALL, OF_USER, OF_CGROUPS, OF_PROCESSES, OF_THREADS };

struct membership {
    __u32 kind;
    __u32 pid_namespace; /* 0 for the root one */
    __u32 user, cgroup_count;
    __u64 cpus[MEMBERSHIP_CPU_WORDS];
};
