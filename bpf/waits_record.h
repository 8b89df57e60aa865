/* What the BPF program that times waits shares with its loader. */
#pragma once

#include "bpf/saved_registers.h"
#include "bpf/wait_kind.h"

enum {
    WAIT_BLOCK_WORDS = 32,
    WAIT_KERNEL_WORDS = 64,
    WAIT_USER_WORDS = 128,
    WAIT_COPY_WORDS = 2048,
    WAIT_MOST_CALLS = 512,
};

/* A system call's class is a kind of wait, or one of these, where its arguments decide. */
enum call_class {
    CALL_ON_FILE = WAIT_KIND_COUNT,
    CALL_ON_PATH,
    CALL_FUTEX,
    CALL_SELECT, /* with no descriptors it is a sleep */
    CALL_POLL,   /* likewise */
};

struct wait_waker {
    __u64 stack; /* 0 outside the target */
    __u32 pid, tid;
    char comm[16];
};

/* All that tells waits apart. Has no padding. */
struct wait_cause {
    __u64 stack; /* the key of a wait_stack; 0 if that found no room */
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

enum wait_record_type { WAIT_STACK, WAIT_END };

/* A wait that a reading may have seen under way. */
struct wait_end {
    __u64 type, since_ns, until_ns;
    struct wait_cause cause;
};

/* Sent before its key is first used. */
struct wait_stack {
    __u64 type, key, time_ns;
    __u32 pid, tid;
    __u32 copy_bytes;                  /* from the stack pointer on; the record ends with them */
    __u32 kind;                        /* only of a thread that was found asleep */
    __u64 registers[MOST_SAVED_WORDS]; /* as the kernel saved them */
    /* The kernel's callers and the user's, each filled up with zeros, and then the copy. */
    __u64 words[WAIT_KERNEL_WORDS + WAIT_USER_WORDS + WAIT_COPY_WORDS];
};

#define WAIT_STACK_HEAD_BYTES (sizeof(struct wait_stack) - WAIT_COPY_WORDS * sizeof(__u64))
