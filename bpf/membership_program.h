/* For a BPF program: whether the current task belongs to the target. bpf/membership.h fills in the
 * rule and the maps. */
#pragma once

#include "bpf/kernel.h"

#include "bpf/membership_record.h"

const volatile struct membership membership = {0};

__u32 awaited; /* a command, which is still pmutop until its exec */
__u32 births;  /* of processes that became members */

struct {
    __uint(type, MAP_HASH);
    __type(key, __u32);
    __type(value, __u64);
} members SEC(".maps");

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

static __always_inline bool is_on_target_cpu(void)
{
    __u32 cpu = bpf_get_smp_processor_id();
    return membership.cpus[cpu / 64 % MEMBERSHIP_CPU_WORDS] >> cpu % 64 & 1;
}

/* A user and a cgroup are the current task's, whatever the ids. */
static __always_inline bool is_member(struct task_ids ids)
{
    __u32 id = membership.kind == OF_THREADS ? ids.tid : ids.pid;
    if (!ids.tid)
        return false;
    if (membership.kind == OF_USER)
        return (__u32)bpf_get_current_uid_gid() == membership.user;
    if (membership.kind == OF_PROCESSES || membership.kind == OF_THREADS)
        return bpf_map_lookup_elem(&members, &id);
    for (__u32 i = 0; i < MEMBERSHIP_MOST_CGROUPS && i < membership.cgroup_count; i++)
        if (bpf_current_task_under_cgroup(&cgroups, i) == 1)
            return true;
    return membership.kind == OF_ALL;
}

SEC("raw_tp/sched_process_fork")
int on_fork(const struct bpf_raw_tracepoint_args *context)
{
    struct task_ids parent = current_ids();
    struct task_ids child = ids_of((struct task_struct *)context->args[1]);
    if (membership.kind == OF_PROCESSES && child.pid == child.tid && is_member(parent)) {
        bpf_map_update_elem(&members, &child.tid, &(__u64){0}, 0);
        births++;
    } else { /* the id may have been a member's */
        bpf_map_delete_elem(&members, &child.tid);
    }
    return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(const void *context __attribute__((unused)))
{
    if (awaited && current_ids().pid == awaited)
        awaited = 0;
    return 0;
}
