/* Whether a futex is a lock, or may only be waiting for work. For the BPF program that times waits,
 * and for its loader, which reads the memory of threads that were asleep before. */
#pragma once

enum { FUTEX_COMMAND_MASK = 0x7f, FUTEX_WAITS_FOR_BITS = 9 };

/* A mutex that others wait for has the value 2 in glibc, Rust and Go, and its top bit set in musl.
 * glibc's readers and writers wait for 2 or 3, by the time of day. Rust parks a thread on -1. */
static inline bool futex_is_lock(__u64 operation, __u32 value)
{
    enum { LOCK_PI = 6, LOCK_PI_2 = 13, BY_TIME_OF_DAY = 256 };
    __u64 command = operation & FUTEX_COMMAND_MASK;
    if (command == LOCK_PI || command == LOCK_PI_2 || value == 2)
        return true;
    if (value == 3)
        return operation & BY_TIME_OF_DAY;
    return value >> 31 && (value != ~0U || command != FUTEX_WAITS_FOR_BITS);
}

/* A condition of glibc 2.41, or of an older one with that one's fixes, waits for a count of its
 * signals. While that is 2 or 3, the call is just like a lock's, and only the memory differs. */
static inline bool futex_may_be_young_condition(__u64 operation, __u32 value)
{
    return (operation & FUTEX_COMMAND_MASK) == FUTEX_WAITS_FOR_BITS && value / 2 == 1;
}

/* What such a condition has before its two futexes. */
struct condition_head {
    __u64 twice_the_waits, waits_of_past_groups;
    __u32 group_sizes[3], eight_times_the_waiters;
};

static inline __u64 condition_head_address(__u64 futex)
{
    return (futex & ~7ULL) - sizeof(struct condition_head);
}

static inline bool is_young_condition(const struct condition_head *head)
{
    enum { MOST_WAITS = 1 << 20 };
    __u64 waits = head->twice_the_waits / 2;
    __u64 waiters = head->eight_times_the_waiters / 8;
    return waits < MOST_WAITS && head->waits_of_past_groups && waiters && waiters <= waits &&
           head->waits_of_past_groups <= 2 * waits;
}
