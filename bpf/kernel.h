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

struct task_struct___before_5_14 {
    long state;
};

struct vm_struct {
    unsigned long size;
    unsigned int nr_pages;
};

struct task_struct___mapped_stack {
    struct vm_struct *stack_vm_area;
};

struct pt_regs___any_cpu {
    char unused;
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

static __always_inline __u32 state_of(struct task_struct *task)
{
    if (bpf_core_field_exists(task->__state))
        return BPF_CORE_READ(task, __state);
    return (__u32)BPF_CORE_READ((struct task_struct___before_5_14 *)task, state);
}

enum bpf_func_id___helpers { BPF_FUNC_task_pt_regs___helpers };

/* From Linux 5.15 on. This asks about an enum, so it does not go with bpf/kernel_types.h. */
static __always_inline bool kernel_finds_registers(void)
{
    return bpf_core_enum_value_exists(enum bpf_func_id___helpers, BPF_FUNC_task_pt_regs___helpers);
}

/* In the form that registers_of() takes. */
static __always_inline struct task_struct *current_task(void)
{
    return kernel_finds_registers() ? bpf_get_current_task_btf()
                                    : (struct task_struct *)bpf_get_current_task();
}

/* Where the kernel saved a task's user registers. Before it could tell us, that was always the very
 * end of the task's own stack, whose mapping has a page more as a guard. */
static __always_inline const void *registers_of(struct task_struct *task)
{
    enum { USUAL_STACK_BYTES = 16384 };
    if (kernel_finds_registers())
        return (const void *)bpf_task_pt_regs(task);
    struct task_struct___mapped_stack *mapped = (struct task_struct___mapped_stack *)task;
    __u64 bytes = USUAL_STACK_BYTES;
    if (bpf_core_field_exists(mapped->stack_vm_area)) {
        const struct vm_struct *area = BPF_CORE_READ(mapped, stack_vm_area);
        __u64 pages = BPF_CORE_READ(area, nr_pages);
        bytes = pages ? BPF_CORE_READ(area, size) / (pages + 1) * pages : bytes;
    }
    return (const char *)BPF_CORE_READ(task, stack) + bytes -
           bpf_core_type_size(struct pt_regs___any_cpu);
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

/* Wakes the reader only once the ring holds so many bytes. */
static __always_inline bool ring_send(void *ring, __u64 waking_bytes, void *record, __u64 size)
{
    bool wakes = bpf_ringbuf_query(ring, RING_FILLED_BYTES) > waking_bytes;
    return bpf_ringbuf_output(ring, record, size, wakes ? RING_WAKING : RING_QUIETLY) == 0;
}
