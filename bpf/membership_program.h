/* For a BPF program: whether the current task belongs to the target. bpf/membership.h fills in the
 * rule and the first members. */
#pragma once

#include "bpf/kernel.h"

#include "bpf/membership_record.h"

const volatile struct membership membership = {0};

__u32 awaited; /* a command, which is still pmutop until its exec */

struct members members;

struct {
    __uint(type, MAP_CGROUPS);
    __uint(max_entries, MEMBERSHIP_MOST_CGROUPS);
    __type(key, __u32);
    __type(value, __u32);
} cgroups SEC(".maps");

static __noinline __u32 visible_id(struct task_struct *task)
{
    return membership.pid_namespace ? id_in_namespace(task, membership.pid_namespace)
                                    : (__u32)BPF_CORE_READ(task, pid);
}

struct task_ids {
    __u32 pid, tid;
};

static __always_inline struct task_ids ids_of(struct task_struct *task)
{
    return (struct task_ids){visible_id(BPF_CORE_READ(task, group_leader)), visible_id(task)};
}

static __always_inline struct task_ids current_ids(void)
{
    __u64 both = bpf_get_current_pid_tgid();
    return membership.pid_namespace ? ids_of((struct task_struct *)bpf_get_current_task())
                                    : (struct task_ids){(__u32)(both >> 32), (__u32)both};
}

/* Cheaper than both ids, and calls no function, which a program with a tail call may not on every
 * CPU. */
static __always_inline __u32 current_process(void)
{
    if (!membership.pid_namespace)
        return (__u32)(bpf_get_current_pid_tgid() >> 32);
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    return id_in_namespace(BPF_CORE_READ(task, group_leader), membership.pid_namespace);
}

static __always_inline bool has_bit(__u32 id)
{
    return members.words[id / 64 % MEMBERSHIP_WORDS] >> id % 64 & 1;
}

/* Only one task at a time decides a given bit, so an atomic add can stand in for the atomic OR
 * and AND that older kernels lack. */
static __always_inline void set_bit(__u32 id, bool is_set)
{
    __u64 bit = 1ULL << id % 64;
    if (id && has_bit(id) != is_set)
        __sync_fetch_and_add(&members.words[id / 64 % MEMBERSHIP_WORDS], is_set ? bit : -bit);
}

static __always_inline bool is_on_target_cpu(void)
{
    __u32 cpu = bpf_get_smp_processor_id();
    return membership.cpus[cpu / 64 % MEMBERSHIP_CPU_WORDS] >> cpu % 64 & 1;
}

/* A user and a cgroup are the current task's, whatever the ids. */
static __always_inline bool is_member(struct task_ids ids)
{
    __u32 id = membership.kind == OF_THREADS ? ids.tid : ids.pid;
    if (!ids.tid) /* the idle task runs as root, but is nobody's */
        return false;
    if (membership.kind == OF_USER)
        return (__u32)bpf_get_current_uid_gid() == membership.user;
    if (membership.kind == OF_PROCESSES || membership.kind == OF_THREADS)
        return has_bit(id);
    for (__u32 i = 0; i < MEMBERSHIP_MOST_CGROUPS && i < membership.cgroup_count; i++)
        if (bpf_current_task_under_cgroup(&cgroups, i) == 1)
            return true;
    return membership.kind == OF_ALL;
}

SEC("raw_tp/sched_process_fork")
int on_fork(const struct bpf_raw_tracepoint_args *context)
{
    struct task_ids child = ids_of((struct task_struct *)context->args[1]);
    set_bit(child.tid, membership.kind == OF_PROCESSES && !membership.without_children &&
                           child.pid == child.tid && has_bit(current_process()));
    return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(const void *context __attribute__((unused)))
{
    if (awaited && current_process() == awaited)
        awaited = 0;
    return 0;
}
