/* What the walkers of runtimes' frames share with user space. */
#pragma once

#include "bpf/saved_registers.h"

enum { RUNTIME_MOST_FRAMES = 512, RUNTIME_MOST_PROGRAMS = 4096, RUNTIME_LAYOUT_WORDS = 16 };
enum { MOST_RUNTIMES_A_PROGRAM = 3 };
enum { DESCRIBED_SETS = 32768, THREAD_SLOTS = 8192 };

/* Each has its case in bpf/runtimes/walkers.h. */
enum walker { WALKER_PYTHON, WALKER_HOTSPOT, WALKER_V8, WALKER_RUBY, WALKER_PHP, WALKER_COUNT };

/* A program that has been executed. A fork keeps these three and an exec changes them, and they
 * mean the same in every PID namespace. */
struct program_key {
    __u64 start_code, end_code, start_stack;
};

/* One runtime of a program. The next is entered with 1 added to the key's `start_stack`. */
struct runtime_program {
    __u64 root; /* the address from which its walker starts */
    __u64 bias;
    __u32 interpreter; /* it is only handed back */
    __u16 walker, has_next;
    __u64 layout[RUNTIME_LAYOUT_WORDS]; /* in the walker's own form */
};

/* One for all triggers. */
struct walkers_state {
    /* User space sets these. Ids change with the epoch, so that all code is described again. */
    __u64 epoch;
    __u8 has_programs, tracepoints_have_stacks;

    __u8 gave_up[WALKER_COUNT]; /* on a thread among too many */
    __u64 lost;                 /* stacks that found no room */
    /* Both are only caches, so CPUs may overwrite each other's entries. */
    __u64 described[DESCRIBED_SETS][2];
    __u64 thread_states[THREAD_SLOTS];
};

enum frames_record_kind { RECORD_OF_FRAMES, RECORD_OF_CODE };

/* Starts a walker's description of some code, which comes before the first frame with its id. */
struct code_head {
    __u32 kind, walker;
    __u64 id;
};

/* Equal frames have equal names, in one process. The first three are otherwise the walker's own. */
struct runtime_frame {
    __u64 code;         /* an id or an address; 0 if the code could not be read */
    __s32 offset;       /* of its instruction */
    __u32 mark : 31;    /* tells apart what has had one address in turn */
    __u32 is_entry : 1; /* native code called it */
};

/* The sample for which frames were read. */
struct sample_stamp {
    __u32 tid, cpu;
    __u64 event_id; /* as in the sample; 0 for a tracepoint, whose events share one reading */
    __u64 time_ns;
};

/* It ends after `count` frames, innermost first. */
struct runtime_stack {
    __u32 kind;
    __u16 has_sample_time; /* else the kernel gave the sample its time just after the stamp's */
    __u8 is_in_own_jit;    /* the sampled code is an interpreter's, and lies in no file */
    __u8 is_late;          /* it is from a copy of the stack, and all other memory has moved on */
    struct sample_stamp stamp;
    __u64 bias;
    __u32 interpreter;
    __u16 count;
    __u8 is_whole, is_only_leaf; /* the last if its event takes no stacks */
    struct runtime_frame frames[RUNTIME_MOST_FRAMES];
};

#define RUNTIME_STACK_BYTES(count)                                                                 \
    (__builtin_offsetof(struct runtime_stack, frames) + (count) * sizeof(struct runtime_frame))
