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

/* Where a process has its code. Only the words of a copy that could be return addresses go into its
 * key, so that a loop's changing data does not make each wait a new stack. A thread's stack lies
 * among the libraries, and what points into it would give each thread keys of its own. */
struct code_ranges {
    __u64 code_start, code_size, libraries_start, libraries_size, own_start, own_size;
};

/* Deeper calls have left pointers to below the copy, and the thread's own record lies above it. */
static inline void exclude_own_stack(struct code_ranges *ranges, __u64 top, __u64 copy_bytes)
{
    enum { BYTES_BELOW = 8192, BYTES_ABOVE = 2304 };
    ranges->own_start = top - BYTES_BELOW;
    ranges->own_size = BYTES_BELOW + copy_bytes + BYTES_ABOVE;
}

/* Arm, which has a link register, signs the upper bits. */
static inline __u64 address_in(__u64 word, bool has_link)
{
    return has_link ? word << 16 >> 16 : word;
}

static inline bool may_be_code(const struct code_ranges *ranges, __u64 address)
{
    return address - ranges->code_start < ranges->code_size ||
           (address - ranges->libraries_start < ranges->libraries_size &&
            address - ranges->own_start >= ranges->own_size);
}

enum { SHAPE_SLOTS = 1024, SHAPE_WAYS = 4, SHAPE_MOST_WORDS = 60 };

/* Where a stack that has been unwound has its return addresses. Another with the same outset and
 * the same words there is the same stack, and so is known without a copy. */
struct stack_shape {
    __u64 key; /* 0 while it is empty, or is being written */
    __u64 outset;
    __u32 count;
    __u16 places[SHAPE_MOST_WORDS]; /* in words from the stack pointer */
    __u32 values[SHAPE_MOST_WORDS]; /* their lower halves */
};

static inline __u64 first_shape_slot(__u64 outset)
{
    return outset % (SHAPE_SLOTS / SHAPE_WAYS) * SHAPE_WAYS;
}

enum { RECORD_OF_STACK }; /* a trigger's own records have other types */

/* Sent before its key is first used. */
struct keyed_stack {
    __u64 type, key, time_ns;
    /* A hash of where it entered a system call, and at what place in a page of its stack. 0 if its
     * shape is not wanted. */
    __u64 outset;
    __u32 pid, tid;
    __u32 copy_bytes, frames_bytes;
    /* These four only of a thread that was found asleep. */
    __u32 kind, cpu;
    __u64 thread_pointer;
    struct program_key program;
    struct code_ranges ranges;         /* only if it is copied, or was found asleep */
    __u64 registers[MOST_SAVED_WORDS]; /* as the kernel saved them */
    /* The kernel's callers and the user's, each filled up with zeros. Then the copy, from the stack
     * pointer on, and at once a runtime_stack, with which the record ends. */
    __u64 words[STACK_KERNEL_WORDS + STACK_USER_WORDS + STACK_COPY_WORDS + STACK_FRAMES_WORDS];
};

#define STACK_HEAD_BYTES                                                                           \
    (sizeof(struct keyed_stack) - (STACK_COPY_WORDS + STACK_FRAMES_WORDS) * sizeof(__u64))
