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

enum { MAP_HASH = 1, MAP_ARRAY, MAP_PROGRAMS, MAP_PERF_EVENT_ARRAY, MAP_PERCPU_ARRAY = 6 };
enum { MAP_CGROUPS = 8, MAP_LRU_HASH };
enum { MAP_RING = 27, RING_QUIETLY = 1, RING_WAKING = 2, RING_FILLED_BYTES = 0 };
enum { UPDATE_IF_NEW = 1 };
enum { PF_EXITING = 0x4, PF_KTHREAD = 0x200000, TASK_DEAD = 0x80 };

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

struct mm_struct {
    unsigned long mmap_base, start_code, end_code, start_stack, arg_start, arg_end;
};

struct thread_struct___x86 {
    unsigned long fsbase;
};

struct thread_struct___arm {
    struct {
        unsigned long tp_value;
    } uw;
};

struct task_struct___x86 {
    struct thread_struct___x86 thread;
};

struct task_struct___arm {
    struct thread_struct___arm thread;
};

struct task_struct {
    int pid, tgid;
    unsigned int flags;
    unsigned int __state; // NOLINT(bugprone-reserved-identifier,cert-*): the kernel's name
    void *stack;
    struct mm_struct *mm;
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

static __always_inline __u64 thread_pointer_of(struct task_struct *task)
{
    struct task_struct___x86 *x86 = (struct task_struct___x86 *)task;
    if (bpf_core_field_exists(x86->thread.fsbase))
        return BPF_CORE_READ(x86, thread.fsbase);
    return BPF_CORE_READ((struct task_struct___arm *)task, thread.uw.tp_value);
}

/* Keeps the compiler from reasoning the bound away from the register that the verifier watches. */
static __always_inline __u32 at_most(__u64 size, __u64 limit)
{
    asm volatile("" : "+r"(size));
    if (size > limit)
        size = limit;
    asm volatile("" : "+r"(size));
    return (__u32)size;
}

static __always_inline __u64 mix(__u64 sum, __u64 word)
{
    sum = (sum ^ word) * 0x9e3779b97f4a7c15;
    return sum ^ sum >> 29;
}
