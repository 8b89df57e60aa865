/* Who belongs to a target, as a loader tells its BPF programs. */
#pragma once

enum { MEMBERSHIP_MOST_CGROUPS = 64, MEMBERSHIP_CPU_WORDS = 128 };
enum { MEMBERSHIP_WORDS = 4 * 1024 * 1024 / 64 };
enum membership_kind { OF_ALL, OF_USER, OF_CGROUPS, OF_PROCESSES, OF_THREADS };

struct membership {
    __u32 kind;
    __u32 pid_namespace; /* 0 for the root one */
    __u32 user, cgroup_count;
    __u32 without_children, unused;
    __u64 cpus[MEMBERSHIP_CPU_WORDS];
};

/* One bit for each possible id, so it is never full. A bit outlives its task, which keeps the
 * samples of its exit, and is decided anew when the id is reused. */
struct members {
    __u64 words[MEMBERSHIP_WORDS];
};
