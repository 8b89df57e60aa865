/* Keeps the samples of per-CPU events to one target: a user, or a tree of processes. */
#include "bpf/kernel.h"

/* The kernel offers its tracing helpers only to programs under a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum { PID_LIMIT = 4 * 1024 * 1024 };

const volatile __u32 pid_namespace = 0; /* 0 for the root one, whose ids need no search */
const volatile bool by_user = false;
const volatile __u32 user = 0;

/* One bit for each possible process id, so it is never full. A bit outlives its process, which
 * keeps the samples of its exit, and is decided anew when the id is reused. */
__u64 members[PID_LIMIT / 64];
/* A command that joins at its exec. */
__u32 awaited;
/* By the ids of events, which the kernel gives in sequence. It tells an event that has no samples
 * of the target from one that has none at all. */
__u8 dropped[65536];

/* An event has room for one program, so this one hands on to the reader of Python's frames. */
struct {
    __uint(type, MAP_PROGRAMS);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} next SEC(".maps");

static __always_inline __u32 process_of(struct task_struct *task)
{
    if (pid_namespace)
        return id_in_namespace(BPF_CORE_READ(task, group_leader), pid_namespace);
    return (__u32)BPF_CORE_READ(task, tgid);
}

static __always_inline __u32 current_process(void)
{
    if (pid_namespace)
        return process_of((struct task_struct *)bpf_get_current_task());
    return (__u32)(bpf_get_current_pid_tgid() >> 32);
}

static __always_inline bool is_member(__u32 pid)
{
    return members[pid / 64 % (PID_LIMIT / 64)] >> (pid % 64) & 1;
}

/* Only one task at a time decides a given bit, so an atomic add can stand in for the atomic OR
 * and AND that older kernels lack. */
static __always_inline void set_member(__u32 pid, bool member)
{
    __u64 bit = 1ULL << (pid % 64);
    if (pid && is_member(pid) != member)
        __sync_fetch_and_add(&members[pid / 64 % (PID_LIMIT / 64)], member ? bit : -bit);
}

SEC("raw_tp/sched_process_fork")
int on_fork(const struct bpf_raw_tracepoint_args *context)
{
    __u32 parent = current_process();
    __u32 child = process_of((struct task_struct *)context->args[1]);
    if (child != parent)
        set_member(child, is_member(parent));
    return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(const void *context __attribute__((unused)))
{
    if (awaited && current_process() == awaited) {
        set_member(awaited, true);
        awaited = 0;
    }
    return 0;
}

static __always_inline bool is_target(void)
{
    if (by_user) /* the idle task runs as root, but is nobody's */
        return (__u32)bpf_get_current_uid_gid() == user && current_process();
    return is_member(current_process());
}

/* Returning 0 keeps the sample out of the ring. */
SEC("perf_event")
int on_sample(struct bpf_perf_event_data_kern *context)
{
    if (is_target()) {
        bpf_tail_call(context, &next, 0);
        return 1;
    }
    __u8 *mark = &dropped[BPF_CORE_READ(context, event, id) % sizeof dropped];
    if (!*mark) /* all CPUs share these lines */
        *mark = 1;
    return 0;
}
