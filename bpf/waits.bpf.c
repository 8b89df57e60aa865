/* Times a thread from when it blocks until it is woken, and from then or from its preemption until
 * it runs. A run queue's lock orders these steps, so a thread's record has one writer. */
#include "bpf/wait_kind_program.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

enum { SHORT_WAIT_NS = 1000000, LONG_WAIT_NS = 10000000 };

const volatile bool by_cpu = false;
const volatile __u32 most_wakers = 0;

/* The loader sets these. */
__u64 read_ns; /* of its last reading; 0 while nothing is timed. It is odd for the odd table */
__u64 interrupts_start, interrupts_size; /* the code through which they enter */
__u64 new_sums;                          /* since that reading */
bool lists_only_ids;                     /* of the sleepers */

__u64 dropped; /* waits that found no room at all */

struct {
    __uint(type, MAP_HASH);
    __type(key, __u32);
    __type(value, struct wait_thread);
} threads SEC(".maps");

/* The programs add to one table while the loader empties the other. */
struct table {
    __uint(type, MAP_HASH);
    __type(key, struct wait_cause);
    __type(value, struct wait_sum);
} even SEC(".maps"), odd SEC(".maps");

/* False if it finds no room. Many threads that wake each other make very many pairs, so short
 * waits lose their wakers first. */
static __always_inline bool add_to_sum(void *table, struct wait_thread *thread, __u64 now_ns)
{
    __u64 length_ns = now_ns - thread->since_ns;
    struct wait_sum *sum = bpf_map_lookup_elem(table, &thread->cause);
    if (!sum && new_sums >= most_wakers && thread->cause.ending == ENDED_BY_THREAD) {
        if (length_ns >= LONG_WAIT_NS)
            return false;
        thread->cause.ending = ENDED_UNSEEN;
        thread->cause.waker = (struct wait_waker){0};
        sum = bpf_map_lookup_elem(table, &thread->cause);
    }
    if (!sum) {
        struct wait_sum first = {length_ns, 1, length_ns, thread->since_ns, now_ns};
        __sync_fetch_and_add(&new_sums, 1);
        return bpf_map_update_elem(table, &thread->cause, &first, UPDATE_IF_NEW) == 0;
    }
    sum->total_ns += length_ns;
    sum->count++;
    sum->last_ns = now_ns;
    if (length_ns > sum->longest_ns)
        sum->longest_ns = length_ns;
    return true;
}

static __noinline void end_wait(struct wait_thread *thread, __u64 now_ns)
{
    __u64 reading_ns = *(volatile __u64 *)&read_ns;
    if (thread->since_ns < reading_ns ||
        (now_ns > thread->since_ns &&
         !add_to_sum(reading_ns & 1 ? (void *)&odd : (void *)&even, thread, now_ns))) {
        struct wait_end end = {WAIT_END, thread->since_ns, now_ns, thread->cause};
        if (!send(&end, sizeof end))
            __sync_fetch_and_add(&dropped, 1);
    }
    thread->since_ns = 0;
    thread->cause.waker = (struct wait_waker){0};
}

/* NULL for an outsider, and when there is no room. */
static __always_inline struct wait_thread *need_thread(struct task_ids ids)
{
    static const struct wait_thread running = {0};
    if (!read_ns || ids.pid == awaited || !is_on_target_cpu() || !is_member(ids))
        return NULL;
    struct wait_thread *thread = bpf_map_lookup_elem(&threads, &ids.tid);
    if (!thread && !bpf_map_update_elem(&threads, &ids.tid, &running, 0))
        thread = bpf_map_lookup_elem(&threads, &ids.tid);
    if (!thread) {
        __sync_fetch_and_add(&dropped, 1);
        return NULL;
    }
    thread->cause = (struct wait_cause){.pid = ids.pid,
                                        .tid = ids.tid,
                                        .kind = WAIT_OTHER,
                                        .cpu = by_cpu ? bpf_get_smp_processor_id() : 0};
    return thread;
}

/* NULL unless the current thread's wait is timed. A function of its own, to leave the 512 bytes of
 * a program's stack to the runtimes' walkers. */
static __noinline struct wait_thread *begin_wait(struct scratch *scratch, bool preempted)
{
    struct task_struct *task = current_task();
    struct task_ids ids = current_ids();
    __u32 state = preempted ? 0 : state_of(task);
    /* A kernel thread that sleeps in any other way merely has no work. */
    if (state & TASK_DEAD ||
        (state && state != TASK_UNINTERRUPTIBLE && BPF_CORE_READ(task, flags) & PF_KTHREAD)) {
        if (bpf_map_lookup_elem(&threads, &ids.tid))
            bpf_map_delete_elem(&threads, &ids.tid);
        return NULL;
    }
    struct wait_thread *thread = need_thread(ids);
    if (!thread)
        return NULL;
    __u64 now_ns = bpf_ktime_get_ns();
    /* How long a thread is kept from its CPU does not depend on where it was. */
    scratch->request =
        (struct stack_request){ids, now_ns, .sampled = SAMPLES_ALL, .wants_kernel = true};
    read_registers(&scratch->stack, task);
    if (state) {
        thread->cause.kind = (__u16)kind_of_block(
            &(struct blocked){task, state, SCRATCH_OF_TRIGGER, scratch, is_copied(ids.pid)});
        scratch->request.circumstances =
            scratch->stack.registers[saved.call_number] << 8 | thread->cause.kind;
        /* One call can wait for storage or for the kernel's locks in many places. */
        scratch->request.sampled = state & TASK_UNINTERRUPTIBLE ? SAMPLES_NOTHING : SAMPLES_KERNEL;
    } else {
        begin_queueing(thread, task);
    }
    thread->since_ns = now_ns;
    return thread;
}

static __always_inline struct wait_thread *find_waiting(__u64 task)
{
    __u32 tid = visible_id((struct task_struct *)task);
    struct wait_thread *thread = tid ? bpf_map_lookup_elem(&threads, &tid) : NULL;
    return thread && thread->since_ns ? thread : NULL;
}

SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
    struct scratch *scratch = scratch_at(SCRATCH_OF_TRIGGER);
    struct wait_thread *last = scratch ? begin_wait(scratch, (__u8)context->args[0]) : NULL;
    if (last)
        last->cause.stack = key_of_stack(context, scratch);
    struct wait_thread *next = find_waiting(context->args[2]);
    if (next && next->cause.kind == WAIT_RUNNABLE)
        end_queueing(next);
    if (next)
        end_wait(next, bpf_ktime_get_ns());
    return 0;
}

/* All ones if the word lies in the range. A branch would have the verifier try both ways. */
static __always_inline __u64 mask_within(__u64 word, __u64 start, __u64 size)
{
    __u64 offset = word - start;
    __u64 signs = (offset - size) & ~offset;
    asm volatile("" : "+r"(signs));
    return (__u64)((__s64)signs >> 63);
}

enum { IN_INTERRUPT = 1, IN_TASK };

/* A system call on the task's own stack is none. A soft interrupt has another stack too, but is
 * the task's own doing unless a hard one came first, as when it sends to a local socket. The two
 * come here at different depths of that stack. */
static __always_inline bool is_in_interrupt(void *context, struct scratch *scratch,
                                            const struct wait_thread *woken, __u64 now_ns)
{
    struct task_struct *task = current_task();
    __u64 call = scratch->stack.registers[saved.call_number];
    scratch->number = (__u64)context;
    __u64 here = scratch->number;
    scratch->number = (__u64)registers_of(task);
    bool is_plain =
        here > (__u64)BPF_CORE_READ(task, stack) && here < scratch->number && (__s32)call >= 0;
    if (is_plain || !interrupts_size)
        return !is_plain;
    __u64 question = mix(mix(0, here), call);
    __u64 known = now_ns - woken->since_ns < LONG_WAIT_NS
                      ? last_answer(&scratch->allowance, now_ns, question, KERNEL_WALKS_ONE_IN)
                      : 0;
    if (known)
        return known == IN_INTERRUPT;
    __u64 found = 0;
    bpf_get_stack(context, scratch->stack.words, STACK_KERNEL_WORDS * 8, 0);
    for (int i = 0; i < STACK_KERNEL_WORDS; i++)
        found |= mask_within(scratch->stack.words[i], interrupts_start, interrupts_size);
    keep_answer(question, found ? IN_INTERRUPT : IN_TASK);
    return found;
}

/* This one runs as the waker, while sched_wakeup may run on the CPU of the thread that wakes. */
SEC("raw_tp/sched_waking")
int on_waking(struct bpf_raw_tracepoint_args *context)
{
    struct wait_thread *thread = find_waiting(context->args[0]);
    struct scratch *scratch = thread ? scratch_at(SCRATCH_OF_TRIGGER) : NULL;
    if (!scratch || thread->cause.ending != ENDED_UNSEEN)
        return 0;
    struct task_struct *task = current_task();
    __u64 now_ns = bpf_ktime_get_ns();
    read_registers(&scratch->stack, task);
    if (!(__u32)bpf_get_current_pid_tgid() || is_in_interrupt(context, scratch, thread, now_ns)) {
        thread->cause.ending = ENDED_BY_INTERRUPT;
        return 0;
    }
    struct wait_waker *waker = &thread->cause.waker;
    struct task_ids ids = current_ids();
    thread->cause.ending = ENDED_BY_THREAD;
    waker->pid = ids.pid;
    waker->tid = ids.tid;
    bpf_get_current_comm(waker->comm, sizeof waker->comm);
    if (BPF_CORE_READ(task, flags) & PF_KTHREAD ||
        (ids.pid != thread->cause.pid && !is_member(ids)))
        return 0;
    const __u64 *registers = scratch->stack.registers;
    scratch->request = (struct stack_request){ids, now_ns, .sampled = SAMPLES_KERNEL};
    if (now_ns - thread->since_ns < SHORT_WAIT_NS) {
        scratch->request.sampled = SAMPLES_ALL;
        scratch->request.circumstances =
            mix(mix(thread->cause.stack, registers[saved.stack_pointer]),
                registers[saved.program_counter]);
    }
    waker->stack = key_of_stack(context, scratch);
    return 0;
}

SEC("raw_tp/sched_wakeup")
int on_wakeup(const struct bpf_raw_tracepoint_args *context)
{
    struct wait_thread *thread = find_waiting(context->args[0]);
    if (!thread || thread->cause.ending == ENDED_BY_SCHEDULER)
        return 0;
    __u64 now_ns = bpf_ktime_get_ns();
    end_wait(thread, now_ns);
    begin_queueing(thread, (struct task_struct *)context->args[0]);
    thread->since_ns = now_ns;
    return 0;
}

/* A new task starts in a run queue, and has no stack yet. */
SEC("raw_tp/sched_wakeup_new")
int on_birth(const struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *task = (struct task_struct *)context->args[0];
    struct wait_thread *thread = need_thread(ids_of(task));
    if (thread) {
        begin_queueing(thread, task);
        thread->since_ns = bpf_ktime_get_ns();
    }
    return 0;
}

/* Lists the threads that are asleep. /proc would give only two of their registers, which is too few
 * to unwind code that keeps frame pointers. */
SEC("iter/task")
int find_sleepers(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct scratch *scratch = scratch_at(SCRATCH_OF_SEARCH);
    if (!task || !scratch)
        return 0;
    struct keyed_stack *stack = &scratch->stack;
    struct task_ids ids = ids_of(task);
    __u32 state = state_of(task);
    __u32 flags = BPF_CORE_READ(task, flags);
    if (!state || flags & PF_EXITING || (flags & PF_KTHREAD && state != TASK_UNINTERRUPTIBLE) ||
        (membership.kind >= OF_PROCESSES && !is_member(ids)))
        return 0;
    stack->pid = ids.pid;
    stack->tid = ids.tid;
    if (lists_only_ids) {
        bpf_seq_write(context->meta->seq, &stack->tid, sizeof stack->tid);
        return 0;
    }
    read_registers(stack, task);
    stack->kind = kind_of_block(&(struct blocked){task, state, SCRATCH_OF_SEARCH, scratch, false});
    const struct task_struct___waits *own = (const struct task_struct___waits *)task;
    stack->cpu = bpf_core_field_exists(own->wake_cpu) ? (__u32)BPF_CORE_READ(own, wake_cpu) : 0;
    stack->thread_pointer = thread_pointer_of(task);
    stack->program = program_of(task);
    find_code(&stack->ranges, BPF_CORE_READ(task, mm));
    if (with_kernel)
        bpf_get_task_stack(task, stack->words, STACK_KERNEL_WORDS * 8, 0);
    stack->words[STACK_KERNEL_WORDS] =
        with_user && !(flags & PF_KTHREAD) ? stack->registers[saved.program_counter] : 0;
    bpf_seq_write(context->meta->seq, stack, STACK_HEAD_BYTES);
    return 0;
}
