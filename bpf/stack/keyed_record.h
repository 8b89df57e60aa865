/* A stack that a BPF program has taken, as it goes to user space. */
#pragma once

#include "bpf/saved_registers.h"
#include "bpf/stack/frames_record.h"

enum {
    STACK_BLOCK_WORDS = 32,
    STACK_KERNEL_WORDS = 64,
    STACK_USER_WORDS = 128,
    STACK_COPY_WORDS = 2048,
    STACK_FRAMES_WORDS = sizeof(struct runtime_stack) / sizeof(__u64),
};

enum { RECORD_OF_STACK }; /* a trigger's own records have other types */

/* Sent before its key is first used. */
struct keyed_stack {
    __u64 type, key, time_ns;
    __u32 pid, tid;
    __u32 copy_bytes, frames_bytes;
    /* These three only of a thread that was found asleep. */
    __u64 kind, thread_pointer;
    struct program_key program;
    __u64 registers[MOST_SAVED_WORDS]; /* as the kernel saved them */
    /* The kernel's callers and the user's, each filled up with zeros. Then the copy, from the stack
     * pointer on, and at once a runtime_stack, with which the record ends. */
    __u64 words[STACK_KERNEL_WORDS + STACK_USER_WORDS + STACK_COPY_WORDS + STACK_FRAMES_WORDS];
};

#define STACK_HEAD_BYTES                                                                           \
    (sizeof(struct keyed_stack) - (STACK_COPY_WORDS + STACK_FRAMES_WORDS) * sizeof(__u64))
