/* For a BPF program that serves the probes of calls/probe_set.h: which of them was hit. */
#pragma once

#include "bpf/kernel.h"

#include "bpf/probes/calls_record.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct trace_uprobe {
    char *filename;
    unsigned long offset;
};

struct uprobe_dispatch_data {
    struct trace_uprobe *tu;
};

struct uprobe_task {
    unsigned long vaddr;
};

struct task_struct___probed {
    struct uprobe_task *utask;
};

#pragma clang attribute pop

struct {
    __uint(type, MAP_HASH);
    __uint(max_entries, CALL_MOST_PROBES);
    __type(key, struct probe_key);
    __type(value, struct probe_action);
} actions SEC(".maps");

static __always_inline __u64 saved_word(const void *registers, __u32 index)
{
    __u64 word;
    bpf_probe_read_kernel(&word, sizeof word, (const __u64 *)registers + index);
    return word;
}

static __always_inline __u64 user_word(__u64 address)
{
    __u64 word;
    bpf_probe_read_user(&word, sizeof word, (const void *)address);
    return word;
}

/* While the kernel runs a probe, the task's state of probing points to that probe's definition. */
static __always_inline const struct probe_action *action_of_hit(void)
{
    struct probe_key key = {0};
    struct task_struct___probed *task = (struct task_struct___probed *)bpf_get_current_task();
    struct uprobe_dispatch_data *hit = (void *)BPF_CORE_READ(task, utask, vaddr);
    struct trace_uprobe *probe = BPF_CORE_READ(hit, tu);
    key.offset = BPF_CORE_READ(probe, offset);
    bpf_probe_read_kernel_str(key.path, sizeof key.path, BPF_CORE_READ(probe, filename));
    return bpf_map_lookup_elem(&actions, &key);
}
