/* For the BPF program that times waits: tells their kinds. It goes by the system call and its
 * arguments, as the names of the kernel's functions change, and may be hidden. */
#pragma once

#include "bpf/wait_file_program.h"

#include "bpf/futex_kind.h"
#include "bpf/waits_record.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct cfs_rq {
    int throttle_count;
    __u64 throttled_clock_pelt_time;
};

struct sched_entity {
    struct cfs_rq *cfs_rq;
};

struct restart_block {
    struct {
        __u32 *uaddr;
        __u32 val;
    } futex;
};

struct task_struct___waits {
    struct restart_block restart_block;
    struct sched_entity se;
    int wake_cpu;
    unsigned in_iowait : 1;
    bool throttled;
};
#pragma clang attribute pop

enum { TASK_UNINTERRUPTIBLE = 2, TASK_STOPPED_OR_TRACED = 4 | 8, PF_IO_WORKER = 0x10 };

const volatile __u8 call_classes[WAIT_MOST_CALLS] = {0};

/* A task that has blocked. */
struct blocked {
    struct task_struct *task;
    __u32 state;
    __u32 scratch_index;
    struct scratch *scratch; /* has its registers */
    bool may_read_memory;
};

static __always_inline __u64 argument(const struct blocked *blocked, int index)
{
    return blocked->scratch->stack.registers[saved.arguments[index]];
}

static __always_inline enum wait_kind kind_by_futex(const struct blocked *blocked)
{
    __u64 operation = argument(blocked, 1);
    __u32 value = (__u32)argument(blocked, 2);
    if (!futex_is_lock(operation, value))
        return WAIT_CONDITION;
    if (!most_copied_bytes || !blocked->may_read_memory ||
        !futex_may_be_young_condition(operation, value))
        return WAIT_LOCK;
    struct condition_head *head =
        (struct condition_head *)(blocked->scratch->stack.words + COPY_AT);
    bpf_probe_read_user(head, sizeof *head,
                        (const void *)condition_head_address(argument(blocked, 0)));
    return is_young_condition(head) ? WAIT_CONDITION : WAIT_LOCK;
}

/* The class of a call that has been taken up again after a stop. That is a poll, a futex with a
 * timeout, or a sleep. The registers still have its arguments, and the first two calls have put
 * their first one aside. */
static __always_inline __u8 class_of_resumed(const struct blocked *blocked)
{
    struct task_struct___waits *own = (struct task_struct___waits *)blocked->task;
    __u64 address = argument(blocked, 0);
    if (address < SMALLEST_PAGE || (__u64)BPF_CORE_READ(own, restart_block.futex.uaddr) != address)
        return WAIT_SLEEP;
    return BPF_CORE_READ(own, restart_block.futex.val) == (__u32)argument(blocked, 2) ? CALL_FUTEX
                                                                                      : WAIT_POLL;
}

/* WAIT_NONE for a call that polls no file. */
static __always_inline enum wait_kind kind_by_poll(const struct blocked *blocked, __u8 class)
{
    if (class != CALL_POLL && class != CALL_SELECT && class != CALL_RESUMED)
        return WAIT_NONE;
    if (class == CALL_POLL && (__u32)argument(blocked, 1) > MOST_TELLING_DESCRIPTORS)
        return WAIT_POLL;
    blocked->scratch->number = (__u64)registers_of(blocked->task);
    return (enum wait_kind)kind_by_polled_file(blocked->scratch->number, blocked->scratch_index);
}

static __always_inline enum wait_kind kind_by_call(const struct blocked *blocked, __u8 class)
{
    enum wait_kind polled = kind_by_poll(blocked, class);
    if (polled)
        return polled;
    if (class == CALL_RESUMED)
        class = class_of_resumed(blocked);
    if (class == CALL_READS || class == CALL_WRITES)
        return (enum wait_kind)kind_by_file(
            (__u64)file_of(blocked->task, (__u32)argument(blocked, 0)), class == CALL_READS);
    if (class == CALL_ON_PATH)
        return blocked->state & TASK_UNINTERRUPTIBLE ? WAIT_DISK : WAIT_OTHER;
    if (class == CALL_FUTEX)
        return kind_by_futex(blocked);
    if (class == CALL_FUTEX_WAIT)
        return futex_is_lock(0, (__u32)argument(blocked, 1)) ? WAIT_LOCK : WAIT_CONDITION;
    if (class == CALL_SELECT || class == CALL_POLL)
        return (__u32)argument(blocked, class == CALL_POLL) ? WAIT_POLL : WAIT_SLEEP;
    return class ? (enum wait_kind) class : WAIT_OTHER;
}

static __always_inline enum wait_kind kind_of_block(const struct blocked *blocked)
{
    struct task_struct___waits *own = (struct task_struct___waits *)blocked->task;
    const __u64 *registers = blocked->scratch->stack.registers;
    bool awaits_storage = BPF_CORE_READ_BITFIELD_PROBED(own, in_iowait);
    struct task_struct *task = blocked->task;
    __u32 flags = BPF_CORE_READ(task, flags);
    __s32 number = (__s32)registers[saved.call_number];
    if (blocked->state & TASK_STOPPED_OR_TRACED)
        return WAIT_OTHER;
    if (flags & PF_KTHREAD || !saved.words)
        return awaits_storage ? WAIT_DISK : WAIT_OTHER;
    if (flags & PF_IO_WORKER) /* io_uring's own, with the registers of the thread that started it */
        return awaits_storage || blocked->state & TASK_UNINTERRUPTIBLE ? WAIT_DISK : WAIT_POLL;
    if (number < 0)
        return WAIT_FAULT;
    bool is_known = number < WAIT_MOST_CALLS &&
                    (registers[saved.mode] & saved.mode_mask) != saved.mode_of_32_bits;
    __u8 class = is_known ? call_classes[at_most((__u32)number, WAIT_MOST_CALLS - 1)] : 0;
    return awaits_storage && class != WAIT_POLL ? WAIT_DISK : kind_by_call(blocked, class);
}

/* From Linux 6.18 on, each task is throttled by itself, as it next runs. Before that, a whole queue
 * was, with the tasks that were already waiting in it. */
static __always_inline __u64 throttled_so_far_ns(const struct cfs_rq *queue)
{
    const struct task_struct___waits *task = NULL;
    if (bpf_core_field_exists(task->throttled) ||
        !bpf_core_field_exists(queue->throttled_clock_pelt_time))
        return 0;
    return BPF_CORE_READ(queue, throttled_clock_pelt_time);
}

static __always_inline void begin_queueing(struct wait_thread *thread, struct task_struct *task)
{
    struct task_struct___waits *own = (struct task_struct___waits *)task;
    struct cfs_rq *queue = NULL;
    bool is_throttled = false;
    if (bpf_core_field_exists(own->se.cfs_rq) && bpf_core_field_exists(queue->throttle_count)) {
        queue = BPF_CORE_READ(own, se.cfs_rq);
        is_throttled = BPF_CORE_READ(queue, throttle_count) > 0;
    }
    thread->cause.kind = is_throttled ? WAIT_THROTTLED : WAIT_RUNNABLE;
    thread->cause.ending = ENDED_BY_SCHEDULER;
    thread->queue = (__u64)queue;
    thread->throttled_ns = throttled_so_far_ns(queue);
}

static __always_inline void end_queueing(struct wait_thread *thread)
{
    if (throttled_so_far_ns((const struct cfs_rq *)thread->queue) != thread->throttled_ns)
        thread->cause.kind = WAIT_THROTTLED;
}
