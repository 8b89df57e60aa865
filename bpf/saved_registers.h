/* Where the kernel saves a task's registers as it enters, in words. A BPF program is built for no
 * CPU in particular, so its loader tells it. */
#pragma once

enum { MOST_SAVED_WORDS = 36 };

struct saved_registers {
    __u32 words; /* 0 on a CPU that we do not know */
    __u32 stack_pointer, frame_pointer, program_counter, call_number, arguments[3];
    __u32 link;                             /* 0 where a call pushes its return address */
    __u32 goroutine;                        /* the register in which Go keeps that */
    __u32 mode, mode_mask, mode_of_32_bits; /* such a task has other numbers for its calls */
};

#if defined(__x86_64__)
#define SAVED_REGISTERS                                                                            \
    ((struct saved_registers){21, 19, 4, 16, 15, {14, 13, 12}, 0, 1, 17, 0xff, 0x23})
#elif defined(__aarch64__)
#define SAVED_REGISTERS                                                                            \
    ((struct saved_registers){36, 31, 29, 32, 35, {34, 1, 2}, 30, 28, 33, 0x10, 0x10})
#else
#define SAVED_REGISTERS ((struct saved_registers){0})
#endif
