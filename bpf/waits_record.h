/* What the BPF program that times waits shares with its loader. */
#pragma once

enum {
    WAIT_BLOCK_WORDS = 64,
    WAIT_KERNEL_WORDS = WAIT_BLOCK_WORDS,
    WAIT_USER_WORDS = 2 * WAIT_BLOCK_WORDS,
    WAIT_COPY_BLOCKS = 32,
    WAIT_COPY_WORDS = WAIT_COPY_BLOCKS * WAIT_BLOCK_WORDS,
    WAIT_REGISTER_WORDS = 34,
    WAIT_MOST_CGROUPS = 64,
    WAIT_CPU_WORDS = 128,
};

enum wait_scope { WAIT_OF_ALL, WAIT_OF_USER, WAIT_OF_CGROUPS, WAIT_OF_PROCESSES, WAIT_OF_THREADS };

/* The waits of one thread under one stack, in one epoch. Its key is a hash of those three. */
struct wait_sum {
    /* Even: the nanoseconds of all its waits. Odd, during a wait: that, less the time when this one
     * began, plus one. As one word, it is never read half updated. */
    __u64 balance;
    __u64 changed_ns;
    __u32 pid, tid, cpu, epoch;
};

/* Sent once, before its sum appears. */
struct wait_stack {
    __u64 key, time_ns;
    __u32 pid, tid, epoch;
    __u32 copy_bytes;                     /* the record ends with them */
    __u64 copy_address;                   /* a little below the stack pointer */
    __u64 registers[WAIT_REGISTER_WORDS]; /* as the kernel saved them, if there is a copy */
    /* The kernel's callers and the user's, each filled up with zeros, and then the copy. */
    __u64 words[WAIT_KERNEL_WORDS + WAIT_USER_WORDS + WAIT_COPY_WORDS];
};
