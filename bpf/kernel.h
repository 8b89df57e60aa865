/* The little of the kernel that our BPF programs use. libbpf finds the real offsets when it loads
 * them (CO-RE), so building needs neither kernel headers nor BTF. */
#pragma once

typedef signed char __s8;
typedef unsigned char __u8;
typedef short __s16;
typedef unsigned short __u16;
typedef int __s32;
typedef unsigned int __u32;
typedef long long __s64;
typedef unsigned long long __u64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;

#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include <bpf/bpf_core_read.h>

enum { MAP_HASH = 1, MAP_PROGRAMS = 3, MAP_PERF_EVENT_ARRAY = 4, MAP_PERCPU_ARRAY = 6 };
enum { MAP_RING = 27, RING_QUIETLY = 1, RING_WAKING = 2, RING_FILLED_BYTES = 0 };
enum { UPDATE_IF_NEW = 1 };

struct bpf_raw_tracepoint_args {
    __u64 args[4];
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct task_struct {
    int pid, tgid;
    unsigned int flags;
    struct task_struct *group_leader, *real_parent;
    __u64 start_boottime;
    char comm[16];
    struct pid *thread_pid;
};

struct perf_event {
    __u64 id;
};

/* What a program on a perf event is really given. */
struct bpf_perf_event_data_kern {
    struct perf_event *event;
};

#pragma clang attribute pop

enum { MAX_PID_NAMESPACE_LEVEL = 32 };

/* A task's id as the PID namespace with this inode sees it; 0 if it does not. */
static __always_inline __u32 id_in_namespace(struct task_struct *task, __u32 inode)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u32 deepest = BPF_CORE_READ(pid, level);
    const char *numbers = __builtin_preserve_access_index((const char *)&pid->numbers[0]);
    for (__u32 level = 0; level <= MAX_PID_NAMESPACE_LEVEL && level <= deepest; level++) {
        const struct upid *id =
            (const struct upid *)(numbers + (__u64)level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(id, ns, ns.inum) == inode)
            return (__u32)BPF_CORE_READ(id, nr);
    }
    return 0;
}
