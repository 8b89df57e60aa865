/* Sums the time from when a thread blocks until it is woken, by thread and stack. */
#include "bpf/kernel.h"

#include "bpf/waits_record.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct___waits {
    unsigned long mmap_base, start_code, end_code;
};

struct task_struct___waits {
    unsigned int __state; // NOLINT(bugprone-reserved-identifier,cert-*): the kernel's name
    struct mm_struct___waits *mm;
};
#pragma clang attribute pop

enum { WAITS_MAP_CGROUPS = 8, STACK_OF_USER = 1 << 8 };
enum { STATE_UNINTERRUPTIBLE = 2, STATE_DEAD = 0x80, OF_KERNEL_THREAD = 0x200000 };
enum { BLOCK_BYTES = WAIT_BLOCK_WORDS * 8, CALLER_BLOCKS = 3 };

const volatile __u32 pid_namespace = 0; /* 0 for the root one */
const volatile __u32 scope = WAIT_OF_ALL;
const volatile __u32 user = 0;
const volatile __u32 cgroup_count = 0;
const volatile __u64 cpus[WAIT_CPU_WORDS] = {0};
const volatile bool by_cpu = false;
const volatile bool with_kernel = true, with_user = true;
const volatile __u32 register_words = 0, stack_pointer_word = 0;
const volatile __u32 copy_blocks = 0;
const volatile __u64 waking_bytes = 0;

/* The loader sets these. Keys change with the epoch, so an old sum that is at rest can go. */
__u32 epoch; /* 0 while nothing is timed */
__u32 copied_process;
bool copies_all;
__u64 stack_allowance;

__u64 stacks_sent;
__u64 dropped; /* waits that found no room at all */

struct {
    __uint(type, MAP_HASH);
    __type(key, __u32);
    __type(value, __u64);
} sleepers SEC(".maps"), /* the key of each waiting thread's sum */
    members SEC(".maps");

struct {
    __uint(type, MAP_HASH);
    __type(key, __u64);
    __type(value, struct wait_sum);
} sums SEC(".maps");

struct {
    __uint(type, MAP_RING);
} stacks SEC(".maps");

struct {
    __uint(type, WAITS_MAP_CGROUPS);
    __uint(max_entries, WAIT_MOST_CGROUPS);
    __type(key, __u32);
    __type(value, __u32);
} cgroups SEC(".maps");

struct scratch {
    __u64 code_start, code_size, libraries_start, libraries_size;
    struct wait_stack stack;
};

/* Only on_switch uses it, and interrupts are off there. */
struct {
    __uint(type, MAP_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline struct scratch *own_scratch(void)
{
    __u32 zero = 0;
    return bpf_map_lookup_elem(&scratches, &zero);
}

static __noinline __u32 visible_id(struct task_struct *task)
{
    return pid_namespace ? id_in_namespace(task, pid_namespace) : (__u32)BPF_CORE_READ(task, pid);
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/* All ones if the word lies in the range. A branch would have the verifier try both ways. */
static __always_inline __u64 mask_within(__u64 word, __u64 start, __u64 size)
{
    __u64 offset = word - start;
    __u64 signs = (offset - size) & ~offset;
    asm volatile("" : "+r"(signs));
    return (__u64)((__s64)signs >> 63);
}

/* Adds a block of words to the key. Of the copy, only what could be a return address counts, so
 * that a loop's changing data does not make each wait a new stack. Global, to be verified once. */
__noinline int mix_block(__u64 block)
{
    struct scratch *scratch = own_scratch();
    if (!scratch || block >= CALLER_BLOCKS + WAIT_COPY_BLOCKS)
        return 0;
    const __u64 *words = scratch->stack.words + block * WAIT_BLOCK_WORDS;
    __u64 always = block < CALLER_BLOCKS ? ~0ULL : 0;
    __u64 key = scratch->stack.key;
    for (int i = 0; i < WAIT_BLOCK_WORDS; i++) {
        __u64 address = words[i] << 16 >> 16; /* Arm signs the upper bits */
        key =
            mix(key, words[i] &
                         (always | mask_within(address, scratch->code_start, scratch->code_size) |
                          mask_within(address, scratch->libraries_start, scratch->libraries_size)));
    }
    scratch->stack.key = key;
    return 0;
}

static __always_inline void copy_user_stack(struct scratch *scratch)
{
    struct wait_stack *stack = &scratch->stack;
    struct task_struct *task = bpf_get_current_task_btf();
    struct mm_struct___waits *memory = BPF_CORE_READ((struct task_struct___waits *)task, mm);
    __u64 mappings = BPF_CORE_READ(memory, mmap_base);
    if (!memory || bpf_probe_read_kernel(stack->registers, register_words * 8ULL,
                                         (const void *)bpf_task_pt_regs(task)))
        return;
    scratch->code_start = BPF_CORE_READ(memory, start_code);
    scratch->code_size = BPF_CORE_READ(memory, end_code) - scratch->code_start;
    scratch->libraries_start = mappings - mappings / 8;
    scratch->libraries_size = mappings / 4;
    stack->key = mix(stack->key, stack->registers[stack_pointer_word]);
    stack->copy_address = stack->registers[stack_pointer_word] & ~(__u64)(BLOCK_BYTES - 1);
    for (__u64 block = 0; block < WAIT_COPY_BLOCKS && block < copy_blocks; block++) {
        if (bpf_probe_read_user(stack->words + (CALLER_BLOCKS + block) * WAIT_BLOCK_WORDS,
                                BLOCK_BYTES,
                                (const void *)(stack->copy_address + block * BLOCK_BYTES)))
            break;
        mix_block(CALLER_BLOCKS + block);
        stack->copy_bytes += BLOCK_BYTES;
    }
}

/* The key of the present stack, which the loader has been sent; or else `bare_key`. */
static __always_inline __u64 key_of_stack(void *context, const struct wait_sum *sum, __u64 bare_key)
{
    struct scratch *scratch = own_scratch();
    if (!scratch)
        return bare_key;
    struct wait_stack *stack = &scratch->stack;
    stack->key = bare_key;
    stack->copy_bytes = 0;
    if (with_kernel)
        bpf_get_stack(context, stack->words, WAIT_KERNEL_WORDS * 8, 0);
    if (with_user)
        bpf_get_stack(context, stack->words + WAIT_KERNEL_WORDS, WAIT_USER_WORDS * 8,
                      STACK_OF_USER);
    for (__u64 block = 0; block < CALLER_BLOCKS; block++)
        mix_block(block);
    if (with_user && register_words && (copies_all || sum->pid == copied_process))
        copy_user_stack(scratch);
    if (bpf_map_lookup_elem(&sums, &stack->key))
        return stack->key;
    stack->time_ns = sum->changed_ns;
    stack->pid = sum->pid;
    stack->tid = sum->tid;
    stack->epoch = sum->epoch;
    __u64 size = sizeof *stack - WAIT_COPY_WORDS * 8ULL + stack->copy_bytes;
    bool filling = bpf_ringbuf_query(&stacks, RING_FILLED_BYTES) > waking_bytes;
    if (stacks_sent >= stack_allowance || size > sizeof *stack ||
        bpf_ringbuf_output(&stacks, stack, size, filling ? RING_WAKING : RING_QUIETLY))
        return bare_key;
    __sync_fetch_and_add(&stacks_sent, 1);
    return stack->key;
}

static __always_inline bool is_in_target(const struct wait_sum *sum)
{
    if (!sum->tid || !(cpus[sum->cpu / 64 % WAIT_CPU_WORDS] >> sum->cpu % 64 & 1))
        return false;
    if (scope == WAIT_OF_USER)
        return (__u32)bpf_get_current_uid_gid() == user;
    if (scope == WAIT_OF_PROCESSES || scope == WAIT_OF_THREADS)
        return bpf_map_lookup_elem(&members, scope == WAIT_OF_THREADS ? &sum->tid : &sum->pid);
    for (__u32 i = 0; i < WAIT_MOST_CGROUPS && i < cgroup_count; i++)
        if (bpf_current_task_under_cgroup(&cgroups, i) == 1)
            return true;
    return scope == WAIT_OF_ALL;
}

static __always_inline __u64 even_time_ns(void)
{
    return bpf_ktime_get_ns() & ~1ULL;
}

/* A run queue's lock orders all that happens to one thread, so its sums have one writer. */
static __always_inline void end_wait(__u32 tid)
{
    const __u64 *key = bpf_map_lookup_elem(&sleepers, &tid);
    if (!key)
        return;
    struct wait_sum *sum = bpf_map_lookup_elem(&sums, key);
    if (sum && sum->balance & 1) {
        sum->changed_ns = even_time_ns();
        sum->balance += sum->changed_ns - 1;
    }
    bpf_map_delete_elem(&sleepers, &tid);
}

static __always_inline void begin_wait(void *context, struct task_struct *task, __u32 tid)
{
    struct wait_sum first = {.pid = visible_id(BPF_CORE_READ(task, group_leader)),
                             .tid = tid,
                             .cpu = bpf_get_smp_processor_id(),
                             .epoch = epoch};
    if (!first.epoch || !is_in_target(&first))
        return;
    first.changed_ns = even_time_ns();
    __u64 key = mix(mix(mix(0, (__u64)first.epoch << 32 | tid), by_cpu ? first.cpu : 0),
                    BPF_CORE_READ(task, start_boottime));
    key = key_of_stack(context, &first, key);
    struct wait_sum *sum = bpf_map_lookup_elem(&sums, &key);
    if (!sum) {
        bpf_map_update_elem(&sums, &key, &first, UPDATE_IF_NEW);
        sum = bpf_map_lookup_elem(&sums, &key);
    }
    if (!sum || bpf_map_update_elem(&sleepers, &tid, &key, 0)) {
        __sync_fetch_and_add(&dropped, 1);
        return;
    }
    sum->changed_ns = first.changed_ns;
    sum->balance -= first.changed_ns - 1;
}

SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
    bool preempted = (__u8)context->args[0];
    struct task_struct *task = (struct task_struct *)context->args[1];
    __u32 state = BPF_CORE_READ((struct task_struct___waits *)task, __state);
    __u32 tid = visible_id(task);
    /* One that the loader found asleep may have been woken just before. */
    end_wait(visible_id((struct task_struct *)context->args[2]));
    end_wait(tid);
    /* A kernel thread that sleeps in any other way merely has no work. */
    bool idle = BPF_CORE_READ(task, flags) & OF_KERNEL_THREAD && state != STATE_UNINTERRUPTIBLE;
    if (!preempted && state && !(state & STATE_DEAD) && !idle)
        begin_wait(context, task, tid);
    return 0;
}

SEC("raw_tp/sched_wakeup")
int on_wakeup(const struct bpf_raw_tracepoint_args *context)
{
    end_wait(visible_id((struct task_struct *)context->args[0]));
    return 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(const struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *parent = (struct task_struct *)context->args[0];
    struct task_struct *child = (struct task_struct *)context->args[1];
    __u32 parent_id = visible_id(BPF_CORE_READ(parent, group_leader));
    __u32 child_id = visible_id(child);
    if (scope == WAIT_OF_PROCESSES && BPF_CORE_READ(child, group_leader) == child &&
        bpf_map_lookup_elem(&members, &parent_id))
        bpf_map_update_elem(&members, &child_id, &(__u64){0}, 0);
    else /* the id may have been a member's */
        bpf_map_delete_elem(&members, &child_id);
    return 0;
}
