/* For the BPF program that times waits: tells their kinds. It goes by the system call and its
 * arguments, as the names of the kernel's functions change, and may be hidden. */
#pragma once

#include "bpf/stack/keyed_program.h"

#include "bpf/waits_record.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct inode {
    unsigned short i_mode;
};

struct file {
    struct inode *f_inode;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct cfs_rq {
    int throttle_count;
    __u64 throttled_clock_pelt_time;
};

struct sched_entity {
    struct cfs_rq *cfs_rq;
};

struct task_struct___waits {
    struct files_struct *files;
    struct sched_entity se;
    unsigned in_iowait : 1;
    bool throttled;
};
#pragma clang attribute pop

enum { TASK_UNINTERRUPTIBLE = 2, TASK_STOPPED_OR_TRACED = 4 | 8 };

const volatile __u8 call_classes[WAIT_MOST_CALLS] = {0};

static __always_inline enum wait_kind kind_by_file(struct task_struct___waits *task, __u32 number)
{
    enum { TYPE_SHIFT = 12, ANONYMOUS = 0, FIFO = 1, CHARACTERS = 2, SOCKET = 12 };
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    struct file *file = NULL;
    if (number < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(__u64), BPF_CORE_READ(table, fd) + number);
    int type = BPF_CORE_READ(file, f_inode, i_mode) >> TYPE_SHIFT;
    if (!file || type == CHARACTERS)
        return WAIT_OTHER;
    return type == FIFO        ? WAIT_PIPE
           : type == SOCKET    ? WAIT_NETWORK
           : type == ANONYMOUS ? WAIT_POLL
                               : WAIT_DISK;
}

/* A mutex that others wait for has the value 2 in glibc, Rust and Go, and its top bit set in musl.
 * glibc's readers and writers wait for 2 or 3. */
static __always_inline enum wait_kind kind_by_futex(__u64 operation, __u32 value)
{
    enum { COMMAND_MASK = 0x7f, LOCK_PI = 6, LOCK_PI_2 = 13 };
    __u64 command = operation & COMMAND_MASK;
    return command == LOCK_PI || command == LOCK_PI_2 || value / 2 == 1 || value >> 31
               ? WAIT_LOCK
               : WAIT_CONDITION;
}

static __always_inline enum wait_kind kind_of_block(struct task_struct *task, __u32 state,
                                                    const __u64 *registers)
{
    struct task_struct___waits *own = (struct task_struct___waits *)task;
    bool awaits_storage = BPF_CORE_READ_BITFIELD_PROBED(own, in_iowait);
    __s32 number = (__s32)registers[saved.call_number];
    if (state & TASK_STOPPED_OR_TRACED)
        return WAIT_OTHER;
    if (BPF_CORE_READ(task, flags) & PF_KTHREAD || !saved.words)
        return awaits_storage ? WAIT_DISK : WAIT_OTHER;
    if (number < 0)
        return WAIT_FAULT;
    bool is_known = number < WAIT_MOST_CALLS &&
                    (registers[saved.mode] & saved.mode_mask) != saved.mode_of_32_bits;
    __u8 class = is_known ? call_classes[at_most((__u32)number, WAIT_MOST_CALLS - 1)] : 0;
    if (awaits_storage && class != WAIT_POLL)
        return WAIT_DISK;
    if (class == CALL_ON_FILE)
        return kind_by_file(own, (__u32)registers[saved.arguments[0]]);
    if (class == CALL_ON_PATH)
        return state & TASK_UNINTERRUPTIBLE ? WAIT_DISK : WAIT_OTHER;
    if (class == CALL_FUTEX)
        return kind_by_futex(registers[saved.arguments[1]], (__u32)registers[saved.arguments[2]]);
    if (class == CALL_SELECT)
        return (__u32)registers[saved.arguments[0]] ? WAIT_POLL : WAIT_SLEEP;
    if (class == CALL_POLL)
        return (__u32)registers[saved.arguments[1]] ? WAIT_POLL : WAIT_SLEEP;
    return class ? (enum wait_kind) class : WAIT_OTHER;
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
