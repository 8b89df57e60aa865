/* Counts and times the calls of functions, or system calls. A loader takes one of the two. */
#include "bpf/membership_program.h"

#include "bpf/calls_record.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum { MOST_UNDER_WAY = 32768, MOST_FAILURES = 2048, LAST_ERRNO = 4095, MAPPABLE = 1 << 10 };

const volatile struct saved_registers saved = {0};
const volatile __u32 slot_count = 0, shard_count = 1, counter_count = 0;
const volatile __u32 exit_numbers[2] = {0}; /* of the system calls that never return */

struct {
    __uint(type, MAP_ARRAY);
    __uint(map_flags, MAPPABLE);
    __type(key, __u32);
    __type(value, struct call_sums);
} sums SEC(".maps"); /* by shard, then by slot */

/* A call is known by its place on the stack, so recursion, threads and coroutines need nothing
 * more. A goroutine's stack moves, so there it is the goroutine and the depth. */
struct call_key {
    __u64 owner, depth;
    __u64 slot;
};

struct call {
    __u64 began_ns, return_address;
    __u32 tid;
    __u32 detail; /* a system call's slot; or whether a function is jumping to its own start */
    struct call_reading counters[CALL_MOST_COUNTERS];
};

/* An exception leaves its calls here, until the next at that place or until they are the oldest. */
struct {
    __uint(type, MAP_LRU_HASH);
    __uint(max_entries, MOST_UNDER_WAY);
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

/* A thread's own count is its offset plus the counter of the CPU that it is on. */
struct offsets {
    volatile __u64 switches;
    struct call_reading of[CALL_MOST_COUNTERS];
};

struct {
    __uint(type, MAP_LRU_HASH);
    __uint(max_entries, MOST_UNDER_WAY);
    __type(key, __u32);
    __type(value, struct offsets);
} offsets SEC(".maps");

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

SEC("raw_tp/sched_switch")
int on_switch(const struct bpf_raw_tracepoint_args *context)
{
    __u32 tid = (__u32)bpf_get_current_pid_tgid();
    struct offsets *leaving = bpf_map_lookup_elem(&offsets, &tid);
    tid = (__u32)BPF_CORE_READ((struct task_struct *)context->args[2], pid);
    struct offsets *coming = bpf_map_lookup_elem(&offsets, &tid);
    if (leaving)
        leaving->switches++;
    for (__u32 i = 0; (leaving || coming) && i < CALL_MOST_COUNTERS && i < counter_count; i++) {
        struct call_reading now = read_counter(i);
        if (leaving)
            add_reading(&leaving->of[i], now, 1);
        if (coming)
            add_reading(&coming->of[i], now, -1ULL);
    }
    return 0;
}

/* Gives the thread's id, or 0 if it was preempted in between. */
static __always_inline __u32 read_own_counters(struct call_reading *readings)
{
    static const struct offsets none = {0};
    __u32 tid = (__u32)bpf_get_current_pid_tgid();
    const struct offsets *own = bpf_map_lookup_elem(&offsets, &tid);
    if (!own && !bpf_map_update_elem(&offsets, &tid, &none, 0))
        own = bpf_map_lookup_elem(&offsets, &tid);
    if (!own)
        return 0;
    __u64 switches = own->switches;
    for (__u32 i = 0; i < CALL_MOST_COUNTERS && i < counter_count; i++) {
        readings[i] = read_counter(i);
        add_reading(&readings[i], own->of[i], 1);
    }
    return switches == own->switches ? tid : 0;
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

static __always_inline void begin_call(struct call *call)
{
    if (counter_count)
        call->tid = read_own_counters(call->counters);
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
    if (!counter_count || !call->tid || read_own_counters(now) != call->tid)
        return;
    __sync_fetch_and_add(&own->counted, 1);
    for (__u32 i = 0; i < CALL_MOST_COUNTERS && i < counter_count; i++) {
        add_reading(&now[i], call->counters[i], -1ULL);
        __sync_fetch_and_add(&own->counters[i].value, now[i].value);
        __sync_fetch_and_add(&own->counters[i].enabled_ns, now[i].enabled_ns);
        __sync_fetch_and_add(&own->counters[i].running_ns, now[i].running_ns);
    }
}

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

struct probe_hit {
    struct call_key key;
    struct call_sums *sums;
    __u64 return_address; /* 0 once it has been taken */
};

/* At a function's first instruction and at its return, the stack pointer is the same. */
static __always_inline struct probe_hit locate(void *registers)
{
    enum { GO_STACK_END = 8 };
    __u64 cookie = bpf_get_attach_cookie(registers);
    __u64 top = saved_word(registers, saved.stack_pointer) - (cookie & COOKIE_RETURNED ? 8 : 0);
    struct probe_hit hit = {{bpf_get_current_pid_tgid() >> 32, top, cookie & COOKIE_SLOT_MASK},
                            sums_of(cookie & COOKIE_SLOT_MASK),
                            0};
    if (!(cookie & COOKIE_RETURNED))
        hit.return_address = saved.link ? saved_word(registers, saved.link) : user_word(top);
    if (cookie & COOKIE_GO) {
        __u64 goroutine = saved_word(registers, saved.goroutine);
        hit.key.owner = mix(hit.key.owner, goroutine);
        hit.key.depth = user_word(goroutine + GO_STACK_END) - top;
    }
    return hit;
}

SEC("uprobe")
int on_entry(void *registers)
{
    struct probe_hit hit = locate(registers);
    if (!hit.sums)
        return 0;
    struct call *earlier = bpf_map_lookup_elem(&under_way, &hit.key);
    if ((earlier && earlier->detail) || !is_on_target_cpu() || !is_member(current_ids())) {
        if (earlier)
            earlier->detail = 0;
        __sync_fetch_and_add(&hit.sums->other_hits, 1);
        return 0;
    }
    __sync_fetch_and_add(&hit.sums->count, 1);
    if (earlier) {
        earlier->return_address = hit.return_address;
        begin_call(earlier);
    } else {
        struct call call = {.return_address = hit.return_address};
        begin_call(&call);
        bpf_map_update_elem(&under_way, &hit.key, &call, 0);
    }
    return 0;
}

/* A loop may begin at the first instruction, and Go starts over when it has grown the stack. */
SEC("uprobe")
int on_jump_to_start(void *registers)
{
    struct probe_hit hit = locate(registers);
    struct call *call = bpf_map_lookup_elem(&under_way, &hit.key);
    if (hit.sums)
        __sync_fetch_and_add(&hit.sums->other_hits, 1);
    if (call && call->began_ns)
        call->detail = 1;
    return 0;
}

/* The call stays in the table, as the next at that place then finds its room. */
SEC("uprobe")
int on_return(void *registers)
{
    __u64 now_ns = bpf_ktime_get_ns();
    struct probe_hit hit = locate(registers);
    if (!hit.sums)
        return 0;
    __sync_fetch_and_add(&hit.sums->other_hits, 1);
    struct call *call = bpf_map_lookup_elem(&under_way, &hit.key);
    if (!call || !call->began_ns ||
        (hit.return_address && (hit.return_address ^ call->return_address) << 16))
        return 0; /* Arm may have signed the upper bits */
    __u64 own_ns = bpf_get_attach_cookie(registers) >> COOKIE_OWN_NS_SHIFT;
    end_call(hit.sums, call, now_ns - call->began_ns > own_ns ? now_ns - own_ns : call->began_ns);
    call->began_ns = call->detail = 0;
    return 0;
}

SEC("raw_tp/sys_enter")
int on_system_call(const struct bpf_raw_tracepoint_args *context)
{
    static const struct call none = {0};
    struct call_key key = {bpf_get_current_pid_tgid(), 0, 0};
    __u64 number = context->args[1];
    if (!is_on_target_cpu() || !is_member(current_ids()))
        return 0;
    if ((saved_word((const void *)context->args[0], saved.mode) & saved.mode_mask) ==
        saved.mode_of_32_bits)
        number = CALL_NUMBERS;
    if (number == exit_numbers[0] || number == exit_numbers[1])
        return 0;
    struct call *call = bpf_map_lookup_elem(&under_way, &key);
    if (!call && !bpf_map_update_elem(&under_way, &key, &none, 0))
        call = bpf_map_lookup_elem(&under_way, &key);
    if (call) {
        call->detail = at_most(number, CALL_NUMBERS);
        begin_call(call);
    }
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
    struct call_key key = {bpf_get_current_pid_tgid(), 0, 0};
    struct call *call = bpf_map_lookup_elem(&under_way, &key);
    if (!call || !call->began_ns)
        return 0;
    struct call_sums *own = awaited && current_ids().pid == awaited ? NULL : sums_of(call->detail);
    __u64 code = -context->args[1];
    if (own) {
        end_call(own, call, bpf_ktime_get_ns());
        __sync_fetch_and_add(&own->count, 1);
    }
    if (own && code && code <= LAST_ERRNO)
        count_failure(own, (struct call_failure){call->detail, (__u32)code});
    call->began_ns = 0;
    return 0;
}
