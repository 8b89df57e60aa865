/* Charges the differences of per-CPU counters to the thread that was on the CPU. */
#include "bpf/kernel.h"

#include "bpf/charge_record.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile __u32 pid_namespace = 0; /* 0 for the root one */
const volatile __u32 slot_count = 0;
const volatile __u32 switch_slots = 0;  /* a bit for each slot that counts context switches */
const volatile bool until_exit = false; /* stop where a task's own counters would */

__u32 awaited; /* a command, which counts from its exec */
__u64 dropped; /* charges that found the table full */
struct charge blank;
struct charge_command no_command;

struct {
    __uint(type, MAP_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} counters SEC(".maps"); /* by CPU, then by slot */

/* A round writes to one table while the loader empties the other. */
struct table {
    __uint(type, MAP_HASH);
    __uint(key_size, sizeof(struct charge_key));
    __uint(value_size, sizeof(struct charge));
} even SEC(".maps"), odd SEC(".maps");

struct {
    __uint(type, MAP_LRU_HASH);
    __type(key, struct charge_key);
    __type(value, struct charge_command);
} commands SEC(".maps");

struct cpu_state {
    __u32 round;
    volatile __u32 busy; /* on_flush comes as an interrupt, perhaps into another program */
    struct charge_amount before[CHARGE_MAX_SLOTS];
};

struct {
    __uint(type, MAP_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct cpu_state);
} states SEC(".maps");

static __always_inline struct cpu_state *enter(void)
{
    __u32 zero = 0;
    struct cpu_state *state = bpf_map_lookup_elem(&states, &zero);
    if (!state || state->busy)
        return NULL;
    state->busy = 1;
    return state;
}

static __always_inline __u32 id_of(struct task_struct *task)
{
    return pid_namespace ? id_in_namespace(task, pid_namespace) : (__u32)BPF_CORE_READ(task, pid);
}

static __noinline struct charge *open_charge(void *table, const struct charge_key *key,
                                             struct task_struct *task)
{
    __u32 tid = id_of(task);
    if (!tid)
        return NULL;
    bpf_map_update_elem(table, key, &blank, UPDATE_IF_NEW);
    struct charge *charge = bpf_map_lookup_elem(table, key);
    if (!charge) {
        __sync_fetch_and_add(&dropped, 1);
        return NULL;
    }
    charge->tid = tid;
    charge->pid = id_of(BPF_CORE_READ(task, group_leader));
    charge->parent = id_of(BPF_CORE_READ(task, real_parent, group_leader));
    __u32 flags = BPF_CORE_READ(task, flags);
    charge->kernel = (flags & PF_KTHREAD) != 0;
    charge->life = flags & PF_EXITING ? LIFE_ENDING : LIFE_UNCHANGED;
    BPF_CORE_READ_STR_INTO(&charge->comm, task, comm);
    return charge;
}

/* NULL for the idle task, and for one that our namespace cannot see. */
static __always_inline struct charge *charge_of(const struct cpu_state *state,
                                                struct task_struct *task)
{
    struct charge_key key = {.tid = (__u32)BPF_CORE_READ(task, pid)};
    if (!key.tid)
        return NULL;
    key.birth_ns = BPF_CORE_READ(task, start_boottime);
    void *table = state->round & 1 ? (void *)&odd : (void *)&even;
    struct charge *charge = bpf_map_lookup_elem(table, &key);
    return charge ? charge : open_charge(table, &key, task);
}

/* A thread is on one CPU at a time, so its slots have one writer. */
static __always_inline struct charge *settle(struct cpu_state *state, bool switching)
{
    struct charge *charge = charge_of(state, (struct task_struct *)bpf_get_current_task());
    bool counts = charge && charge->tid != awaited && !(until_exit && charge->life == LIFE_EXITED);
    __u32 first = bpf_get_smp_processor_id() * slot_count;
    for (__u32 slot = 0; slot < CHARGE_MAX_SLOTS && slot < slot_count; slot++) {
        struct charge_amount now;
        struct charge_amount *before = &state->before[slot];
        if (bpf_perf_event_read_value(&counters, first + slot, (void *)&now, sizeof now) ||
            !now.enabled_ns)
            continue;
        /* The kernel counts a switch just after its tracepoint, and it is the outgoing task's. */
        now.value += switching ? switch_slots >> slot & 1 : 0;
        if (counts && now.value >= before->value) {
            charge->slots[slot].value += now.value - before->value;
            charge->slots[slot].enabled_ns += now.enabled_ns - before->enabled_ns;
            charge->slots[slot].running_ns += now.running_ns - before->running_ns;
        }
        *before = now;
    }
    return charge;
}

SEC("raw_tp/sched_switch")
int on_switch(const void *context __attribute__((unused)))
{
    struct cpu_state *state = enter();
    if (!state)
        return 0;
    settle(state, true);
    state->busy = 0;
    return 0;
}

/* Notes the parent now, as an orphan is given another. */
SEC("raw_tp/sched_process_fork")
int on_fork(const struct bpf_raw_tracepoint_args *context)
{
    struct cpu_state *state = enter();
    if (!state)
        return 0;
    charge_of(state, (struct task_struct *)context->args[1]);
    state->busy = 0;
    return 0;
}

/* An exec renames its task just where enable_on_exec would start a counter. */
SEC("raw_tp/task_rename")
int on_rename(const struct bpf_raw_tracepoint_args *context)
{
    struct cpu_state *state = enter();
    if (!state)
        return 0;
    struct charge *charge = charge_of(state, (struct task_struct *)context->args[0]);
    if (charge) {
        bpf_probe_read_kernel_str(charge->comm, sizeof charge->comm, (void *)context->args[1]);
        charge->life = LIFE_RENAMED;
        if (charge->tid == awaited) {
            settle(state, false);
            awaited = 0;
        }
    }
    state->busy = 0;
    return 0;
}

/* It may be gone long before the loader could read /proc. */
SEC("raw_tp/sched_process_exec")
int on_exec(const void *context __attribute__((unused)))
{
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    struct charge_key key = {BPF_CORE_READ(task, start_boottime), id_of(task)};
    __u64 start = BPF_CORE_READ(task, mm, arg_start);
    __u32 size = at_most(BPF_CORE_READ(task, mm, arg_end) - start, CHARGE_COMMAND_BYTES);
    bpf_map_update_elem(&commands, &key, &no_command, 0);
    struct charge_command *command = bpf_map_lookup_elem(&commands, &key);
    if (command && !bpf_probe_read_user(command->words, at_most(size, CHARGE_COMMAND_BYTES),
                                        (const void *)start))
        command->size = size;
    return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(const void *context __attribute__((unused)))
{
    struct cpu_state *state = enter();
    if (!state)
        return 0;
    struct charge *charge = settle(state, false);
    if (charge)
        charge->life = LIFE_EXITED;
    state->busy = 0;
    return 0;
}

/* The loader runs this on each CPU, for the task that never switches. 1 asks for another try. */
SEC("raw_tp")
int on_flush(const struct bpf_raw_tracepoint_args *context)
{
    struct cpu_state *state = enter();
    if (!state)
        return 1;
    settle(state, false);
    state->round = (__u32)context->args[0];
    state->busy = 0;
    return 0;
}
