/* The trigger for events that the kernel samples. It takes the native stack itself, so this sends
 * only a runtime's frames, with a stamp that tells their sample. */
#include "bpf/stack/frames_program.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct perf_event_attr___frames {
    __u64 sample_type;
};

struct perf_event___frames {
    struct perf_event_attr___frames attr;
    struct perf_event___frames *parent;
    __u64 id;
};

struct perf_sample_data___frames {
    __u64 sample_flags, time, id;
};

struct bpf_perf_event_data_kern___frames {
    struct perf_sample_data___frames *data;
    struct perf_event___frames *event;
};
#pragma clang attribute pop

enum { SAMPLE_HAS_TIME = 1 << 2, SAMPLE_HAS_CALLCHAIN = 1 << 5, SAMPLE_HAS_ID = 1 << 6 | 1 << 16 };

const volatile __u32 pid_namespace = 0; /* 0 for the root one */

/* Also without frames, so that the sample cannot be taken for that of an earlier stack. */
static __always_inline void send_frames(struct walk *walk, __u64 event_id, __u64 sample_time_ns)
{
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    struct runtime_stack *stack = &walk->stack;
    stack->has_sample_time = sample_time_ns != 0;
    stack->stamp = (struct sample_stamp){
        pid_namespace ? id_in_namespace(task, pid_namespace) : walk->tid,
        bpf_get_smp_processor_id(), event_id, sample_time_ns ? sample_time_ns : bpf_ktime_get_ns()};
    __u64 count = at_most(stack->count, RUNTIME_MOST_FRAMES);
    if (!send_record(walk, stack, RUNTIME_STACK_BYTES(count)) && count)
        count_lost_frames();
}

/* Both return 1, which lets the sample go on into its ring. From Linux 6.3 on, the sample has been
 * filled in by now. */
SEC("perf_event")
int on_sample(const struct bpf_perf_event_data_kern___frames *context)
{
    const struct perf_event___frames *event = BPF_CORE_READ(context, event);
    const __u64 *registers;
    __u64 sampled_pc;
    bpf_probe_read_kernel(&registers, sizeof registers, context); /* its first field */
    bpf_probe_read_kernel(&sampled_pc, sizeof sampled_pc, registers + saved.program_counter);
    struct walk *walk =
        take_frames(BPF_CORE_READ(event, attr.sample_type) & SAMPLE_HAS_CALLCHAIN, sampled_pc);
    if (!walk)
        return 1;
    const struct perf_sample_data___frames *data = BPF_CORE_READ(context, data);
    const struct perf_event___frames *parent = BPF_CORE_READ(event, parent);
    __u64 filled =
        bpf_core_field_exists(data->sample_flags) ? BPF_CORE_READ(data, sample_flags) : 0;
    event = parent ? parent : event;
    send_frames(walk, filled & SAMPLE_HAS_ID ? BPF_CORE_READ(data, id) : BPF_CORE_READ(event, id),
                filled & SAMPLE_HAS_TIME ? BPF_CORE_READ(data, time) : 0);
    return 1;
}

SEC("tracepoint")
int on_tracepoint(const void *context __attribute__((unused)))
{
    const struct walkers_state *state = state_of_walkers(NULL);
    struct walk *walk = state ? take_frames(state->tracepoints_have_stacks, 0) : NULL;
    if (walk)
        send_frames(walk, 0, 0);
    return 1;
}
