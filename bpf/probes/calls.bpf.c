/* Counts and times the calls of functions, or system calls. A loader takes one of the two. */
#include "bpf/membership_program.h"

#include "bpf/probes/probe_program.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum { MOST_LEVELS = 4, MOST_FAILURES = 2048, LAST_ERRNO = 4095, MAPPABLE = 1 << 10 };

const volatile struct saved_registers saved = {0};
const volatile __u32 slot_count = 0, shard_count = 1, counter_count = 0;
const volatile __u32 exit_numbers[2] = {0}; /* of the system calls that never return */
const volatile __u16 slots_of_32_bits[CALL_NUMBERS] = {0};

__u32 ignored_edition; /* of the probes that are about to take over, or have been taken over from */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_info___x86 {
    __u32 status;
};

#pragma clang attribute pop

struct {
    __uint(type, MAP_ARRAY);
    __uint(map_flags, MAPPABLE);
    __type(key, __u32);
    __type(value, struct call_sums);
} sums SEC(".maps"); /* by shard, then by slot */

struct call {
    __u64 began_ns, return_address;
    __u32 stretch; /* in which its counters were read; 0 if they were not */
    __u32 own_ns;  /* of its time, which its probes take themselves */
    __u32 slot;
    __u32 is_looping; /* back to its entry */
    struct call_reading counters[CALL_MOST_COUNTERS];
};

/* Nothing is pushed out, as the oldest calls are the slowest. An exception leaves its calls here,
 * until the next at that place or until the loader sweeps them up. */
struct {
    __uint(type, MAP_HASH);
    __uint(max_entries, CALL_MOST_UNDER_WAY);
    __type(key, struct call_key);
    __type(value, struct call);
} under_way SEC(".maps");

struct {
    __uint(type, MAP_HASH);
    __uint(max_entries, MOST_FAILURES);
    __type(key, struct call_failure);
    __type(value, __u64);
} failures SEC(".maps");

struct {
    __uint(type, MAP_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} counters SEC(".maps"); /* by CPU, then by counter */

/* A thread's own count is its offset plus the counter of the CPU that it is on. The kernel skips a
 * program now and then, and a switch that went unseen breaks that sum. */
struct offsets {
    volatile __u64 switches;
    volatile __u32 breaks, is_off_cpu;
    struct call_reading of[CALL_MOST_COUNTERS];
};

struct {
    __uint(type, MAP_LRU_HASH);
    __uint(max_entries, CALL_MOST_UNDER_WAY);
    __type(key, __u32);
    __type(value, struct offsets);
} offsets SEC(".maps");

static __always_inline void note_place(struct offsets *own, __u32 was_off_cpu, __u32 is_off_cpu)
{
    own->breaks += own->is_off_cpu ^ was_off_cpu;
    own->is_off_cpu = is_off_cpu;
}

static __always_inline struct call_reading read_counter(__u32 index)
{
    struct call_reading now;
    bpf_perf_event_read_value(&counters, bpf_get_smp_processor_id() * counter_count + index,
                              (void *)&now, sizeof now);
    return now;
}

static __always_inline void add_reading(struct call_reading *sum, struct call_reading more,
                                        __u64 sign)
{
    sum->value += sign * more.value;
    sum->enabled_ns += sign * more.enabled_ns;
    sum->running_ns += sign * more.running_ns;
}

static __always_inline void note_switch(__u32 tid, __u32 leaves)
{
    struct offsets *own = bpf_map_lookup_elem(&offsets, &tid);
    if (!own)
        return;
    own->switches++;
    note_place(own, !leaves, leaves);
    for (__u32 i = 0; i < CALL_MOST_COUNTERS && i < counter_count; i++)
        add_reading(&own->of[i], read_counter(i), leaves ? 1 : -1ULL);
}

SEC("raw_tp/sched_switch")
int on_switch(const struct bpf_raw_tracepoint_args *context)
{
    note_switch((__u32)bpf_get_current_pid_tgid(), 1);
    note_switch((__u32)BPF_CORE_READ((struct task_struct *)context->args[2], pid), 0);
    return 0;
}

/* Gives a number that stays while readings can be compared, or 0 if it was preempted in between. */
static __always_inline __u32 read_own_counters(struct call_reading *readings)
{
    enum { TID_BITS = 22 };
    static const struct offsets none = {0};
    __u32 tid = (__u32)bpf_get_current_pid_tgid();
    struct offsets *own = bpf_map_lookup_elem(&offsets, &tid);
    if (!own && !bpf_map_update_elem(&offsets, &tid, &none, 0))
        own = bpf_map_lookup_elem(&offsets, &tid);
    if (!own)
        return 0;
    __u64 switches = own->switches;
    note_place(own, 0, 0);
    __u32 stretch = own->breaks << TID_BITS | tid;
    for (__u32 i = 0; i < CALL_MOST_COUNTERS && i < counter_count; i++) {
        readings[i] = read_counter(i);
        add_reading(&readings[i], own->of[i], 1);
    }
    return switches == own->switches ? stretch : 0;
}

static __always_inline struct call_sums *sums_of(__u32 slot)
{
    __u32 index = bpf_get_smp_processor_id() % shard_count * slot_count + slot;
    return bpf_map_lookup_elem(&sums, &index);
}

static __always_inline __u32 bucket_of(__u64 ns)
{
    __u64 shift = 0;
    for (__u64 step = 32; step; step /= 2) { /* without branches, for the verifier's sake */
        __u64 is_below = (ns >> shift >> step) - CALL_STEPS;
        asm volatile("" : "+r"(is_below));
        shift += step & ~(__u64)((__s64)is_below >> 63);
    }
    return at_most(shift * CALL_STEPS + (ns >> shift), CALL_BUCKETS - 1);
}

static __always_inline void begin_call(struct call *call, bool owns_thread)
{
    call->stretch = counter_count && owns_thread ? read_own_counters(call->counters) : 0;
    call->began_ns = bpf_ktime_get_ns();
}

static __always_inline void end_call(struct call_sums *own, const struct call *call, __u64 now_ns)
{
    struct call_reading now[CALL_MOST_COUNTERS];
    __u64 length_ns = now_ns - call->began_ns;
    __sync_fetch_and_add(&own->buckets[bucket_of(length_ns)], 1);
    __sync_fetch_and_add(&own->total_ns, length_ns);
    if (length_ns > own->longest_ns)
        own->longest_ns = length_ns;
    if (!counter_count || !call->stretch || read_own_counters(now) != call->stretch)
        return;
    __sync_fetch_and_add(&own->counted, 1);
    for (__u32 i = 0; i < CALL_MOST_COUNTERS && i < counter_count; i++) {
        add_reading(&now[i], call->counters[i], -1ULL);
        __sync_fetch_and_add(&own->counters[i].value, now[i].value);
        __sync_fetch_and_add(&own->counters[i].enabled_ns, now[i].enabled_ns);
        __sync_fetch_and_add(&own->counters[i].running_ns, now[i].running_ns);
    }
}

struct probe_hit {
    struct call_key key;
    __u64 return_address;
    __u32 payer;
};

/* At a function's entry and at its return, the stack pointer is the same. */
static __always_inline void locate(void *registers, const struct probe_action *action,
                                   struct probe_hit *hit)
{
    enum { GO_STACK_END = 8 };
    __u64 top = saved_word(registers, saved.stack_pointer);
    hit->key.depth = top;
    hit->return_address = saved.link ? saved_word(registers, saved.link) : user_word(top);
    hit->return_address <<= 16; /* Arm may have signed the upper bits */
    if (action->is_go) {
        hit->key.owner = saved_word(registers, saved.goroutine);
        hit->key.depth = user_word(hit->key.owner + GO_STACK_END) - top;
    }
}

/* Leaves the key at that call's level, or at the first that is free or left over. */
static __always_inline struct call *find_call(struct probe_hit *hit, __u32 slot)
{
    struct call *call = NULL;
    for (__u32 level = 0; level < MOST_LEVELS; level++) {
        hit->key.level = level;
        call = bpf_map_lookup_elem(&under_way, &hit->key);
        if (!call || call->slot == slot || call->return_address != hit->return_address)
            break;
    }
    return call;
}

static __always_inline struct call *add_call(const struct call_key *key)
{
    static const struct call none = {0};
    return bpf_map_update_elem(&under_way, key, &none, 0) ? NULL
                                                          : bpf_map_lookup_elem(&under_way, key);
}

static __always_inline void enter(struct probe_hit *hit, const struct probe_action *action)
{
    struct call_sums *own = sums_of(action->enters);
    struct call *call = find_call(hit, action->enters);
    hit->payer = action->enters;
    if (call && call->is_looping && call->slot == action->enters) {
        call->is_looping = 0;
        return;
    }
    if (!own)
        return;
    __sync_fetch_and_add(&own->count, 1);
    if (!call && !(call = add_call(&hit->key))) {
        __sync_fetch_and_add(&own->unkept, 1);
        return;
    }
    call->return_address = hit->return_address;
    call->slot = action->enters;
    call->is_looping = 0;
    /* From one hit to the other lie the rest of the entry's and the start of the next. */
    call->own_ns = action->cost_ns;
    begin_call(call, !action->is_go); /* other goroutines take turns on its thread */
}

static __always_inline void set_looping(struct probe_hit *hit, __u32 slot, __u32 is_looping)
{
    struct call *call = find_call(hit, slot);
    if (call && call->slot == slot)
        call->is_looping = is_looping;
}

/* The frame ends, so whatever else was under way in it is over too. */
static __always_inline void leave(struct probe_hit *hit, const struct probe_action *action,
                                  __u64 now_ns)
{
#pragma nounroll
    for (__u32 level = 0; level < MOST_LEVELS; level++) {
        hit->key.level = level;
        const struct call *call = bpf_map_lookup_elem(&under_way, &hit->key);
        if (!call)
            return;
        __u32 slot = call->slot % CALL_MOST_FUNCTIONS;
        struct call_sums *own = sums_of(slot);
        if (own && call->return_address == hit->return_address &&
            action->returns[slot / 64] >> slot % 64 & 1) {
            hit->payer = slot;
            end_call(own, call,
                     now_ns > call->began_ns + call->own_ns ? now_ns - call->own_ns
                                                            : call->began_ns);
        }
        bpf_map_delete_elem(&under_way, &hit->key);
    }
}

SEC("uprobe")
int on_probe(void *registers)
{
    __u64 now_ns = bpf_ktime_get_ns();
    const struct probe_action *action = action_of_hit();
    if (!action || action->edition == ignored_edition)
        return 0;
    struct task_ids ids = current_ids();
    struct probe_hit hit = {{.pid = ids.pid, .family = action->family}, 0, action->payer};
    locate(registers, action, &hit);
    if (action->passes_loop != NO_SLOT)
        set_looping(&hit, action->passes_loop, 0);
    if (action->enters == CALL_MEASURING_SLOT ||
        (action->enters != NO_SLOT && ids.pid != awaited && is_on_target_cpu() && is_member(ids)))
        enter(&hit, action);
    if (action->loops != NO_SLOT)
        set_looping(&hit, action->loops, 1);
    if (action->returns[0] | action->returns[1] | action->returns[2] | action->returns[3])
        leave(&hit, action, now_ns);
    struct call_sums *payer = sums_of(hit.payer);
    if (payer)
        __sync_fetch_and_add(&payer->cost_ns, action->cost_ns);
    return 0;
}

/* On x86 a 64-bit program can make such a call too, so its registers do not tell. */
static __always_inline bool is_call_of_32_bits(const void *registers)
{
    enum { X86_COMPATIBLE = 2 };
    struct thread_info___x86 *thread = (struct thread_info___x86 *)bpf_get_current_task();
    if (bpf_core_field_exists(thread->status))
        return BPF_CORE_READ(thread, status) & X86_COMPATIBLE;
    return (saved_word(registers, saved.mode) & saved.mode_mask) == saved.mode_of_32_bits;
}

SEC("raw_tp/sys_enter")
int on_system_call(const struct bpf_raw_tracepoint_args *context)
{
    struct call_key key = {.owner = bpf_get_current_pid_tgid()};
    if (!is_on_target_cpu() || !is_member(current_ids()))
        return 0;
    __u32 slot = at_most(context->args[1], CALL_NUMBERS - 1);
    if (is_call_of_32_bits((const void *)context->args[0]))
        slot = slots_of_32_bits[slot % CALL_NUMBERS];
    if (slot == exit_numbers[0] || slot == exit_numbers[1])
        return 0;
    struct call *call = bpf_map_lookup_elem(&under_way, &key);
    if (call || (call = add_call(&key))) {
        call->slot = slot;
        begin_call(call, true);
        return 0;
    }
    struct call_sums *own = sums_of(slot);
    if (own) {
        __sync_fetch_and_add(&own->count, 1);
        __sync_fetch_and_add(&own->unkept, 1);
    }
    return 0;
}

/* A thread keeps its room from one system call to the next. */
SEC("raw_tp/sched_process_exit")
int on_thread_exit(const void *context __attribute__((unused)))
{
    struct call_key key = {.owner = bpf_get_current_pid_tgid()};
    bpf_map_delete_elem(&under_way, &key);
    return 0;
}

static __always_inline void count_failure(struct call_sums *own, struct call_failure failure)
{
    __u64 *count = bpf_map_lookup_elem(&failures, &failure);
    __sync_fetch_and_add(&own->errors, 1);
    if (!count) {
        bpf_map_update_elem(&failures, &failure, &(__u64){0}, UPDATE_IF_NEW);
        count = bpf_map_lookup_elem(&failures, &failure);
    }
    if (count)
        __sync_fetch_and_add(count, 1);
}

/* A system call counts when it returns. So a command's own exec does, and its search before that
 * does not. */
SEC("raw_tp/sys_exit")
int on_system_return(const struct bpf_raw_tracepoint_args *context)
{
    struct call_key key = {.owner = bpf_get_current_pid_tgid()};
    struct call *call = bpf_map_lookup_elem(&under_way, &key);
    if (!call || !call->began_ns)
        return 0;
    struct call_sums *own = awaited && current_ids().pid == awaited ? NULL : sums_of(call->slot);
    __u64 code = -context->args[1];
    if (own) {
        end_call(own, call, bpf_ktime_get_ns());
        __sync_fetch_and_add(&own->count, 1);
    }
    if (own && code && code <= LAST_ERRNO)
        count_failure(own, (struct call_failure){call->slot, (__u32)code});
    call->began_ns = 0;
    return 0;
}
