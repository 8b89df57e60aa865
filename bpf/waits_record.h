/* What the BPF program that times waits shares with its loader. */
#pragma once

#include "bpf/stack/keyed_record.h"
#include "bpf/wait_kind.h"

enum { WAIT_MOST_CALLS = 512 };

/* A system call's class is a kind of wait, or one of these, where its arguments decide. */
enum call_class {
    CALL_READS = WAIT_KIND_COUNT,
    CALL_WRITES,
    CALL_ON_PATH,
    CALL_FUTEX,
    CALL_FUTEX_WAIT,
    CALL_SELECT, /* with no descriptors it is a sleep */
    CALL_POLL,   /* likewise */
    CALL_RESUMED,
};

struct wait_waker {
    __u64 stack; /* 0 outside the target */
    __u32 pid, tid;
    char comm[16];
};

/* All that tells waits apart. Has no padding. */
struct wait_cause {
    __u64 stack; /* the key of a keyed_stack; 0 if that found no room */
    __u32 pid, tid, cpu;
    __u16 kind, ending;
    struct wait_waker waker;
};

struct wait_thread {
    __u64 since_ns; /* 0 while it runs */
    struct wait_cause cause;
    __u64 queue, throttled_ns; /* the run queue that it waits in, and that one's total so far */
};

/* Waits that began and ended between two readings. */
struct wait_sum {
    __u64 total_ns, count, longest_ns, first_ns, last_ns;
};

enum { WAIT_END = RECORD_OF_STACK + 1 };

/* A wait that a reading may have seen under way, or that found no room among the sums. */
struct wait_end {
    __u64 type, since_ns, until_ns;
    struct wait_cause cause;
};
