/* Keeps the samples of per-CPU events to one target: a user, or a tree of processes. */
#include "bpf/membership_program.h"

/* The kernel offers its tracing helpers only to programs under a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* By the ids of events, which the kernel gives in sequence. It tells an event that has no samples
 * of the target from one that has none at all. */
__u8 dropped[65536];

/* An event has room for one program, so this one hands on to the reader of runtimes' frames. */
struct {
    __uint(type, MAP_PROGRAMS);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} next SEC(".maps");

/* Returning 0 keeps the sample out of the ring. */
SEC("perf_event")
int on_sample(struct bpf_perf_event_data_kern *context)
{
    __u32 pid = current_process();
    if (is_member((struct task_ids){pid, pid}) && pid != awaited) {
        bpf_tail_call(context, &next, 0);
        return 1;
    }
    __u8 *mark = &dropped[BPF_CORE_READ(context, event, id) % sizeof dropped];
    if (!*mark) /* all CPUs share these lines */
        *mark = 1;
    return 0;
}
