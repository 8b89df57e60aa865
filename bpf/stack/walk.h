/* What a runtime's walker is written against. The same walker is compiled for BPF, where it reads
 * the current thread, and for user space, where it reads one that sleeps or a copy of a stack.
 * Nothing that it reads is trusted.
 *
 * A function that is called in a loop is a WALK_STEP, which the verifier checks once. Such a one
 * takes only numbers, so a walk is known by a handle. Steps may nest five deep. */
#pragma once

#include "bpf/stack/frames_record.h"

enum progress { FAILED, GO_ON, DONE, NO_ROOM };

/* A walker's own state starts with this, and has WALK_BYTES in all. */
struct walk {
    struct runtime_program program;
    /* The thread in user space. Of one that has run on, all may be 0 but the two addresses. */
    __u64 pc, sp, fp, thread_pointer;
    __u64 link;       /* always 0 where a call pushes its return address */
    __u64 sampled_pc; /* before `pc`, if the sample is precise; else the same */
    /* Only if the stack `is_late`: the first frame that unwinding came to in JIT code, or in other
     * code that can_walk_from() accepts; or 0. */
    __u64 caller_pc, caller_sp, caller_fp;
    __u64 registers[MOST_SAVED_WORDS]; /* as the kernel saves them */
    __u64 key;                         /* of the frames so far */
    __u32 tid, most_frames;
    struct runtime_stack stack;
};

enum { WALK_BYTES = 30 * 1024 };

/* Whoever includes this defines these, and WALK_STEP and at_most(). The first two may give
 * NULL. */
static __always_inline void *walk_at(__u64 handle);
static __always_inline struct walkers_state *state_of_walkers(struct walk *walk);
/* These two leave zeros if they fail. The second is for the thread's native stack. */
static __always_inline bool read_user(struct walk *walk, void *to, __u32 size, __u64 address);
static __always_inline bool read_stack(struct walk *walk, void *to, __u32 size, __u64 address);
static __always_inline bool is_left_out(enum walker walker);
static __always_inline bool send_record(struct walk *walk, void *record, __u64 size);

static __always_inline __u64 mix(__u64 sum, __u64 word)
{
    sum = (sum ^ word) * 0x9e3779b97f4a7c15;
    return sum ^ sum >> 29;
}

/* 0 if it cannot be read. */
static __always_inline __u64 word_at(struct walk *walk, __u64 address)
{
    __u64 word;
    read_user(walk, &word, sizeof word, address);
    return word;
}

static __always_inline __u64 stack_word_at(struct walk *walk, __u64 address)
{
    __u64 word;
    read_stack(walk, &word, sizeof word, address);
    return word;
}

static __always_inline __u64 saved_register(const struct walk *walk, __u64 index)
{
    return walk->registers[at_most(index, MOST_SAVED_WORDS - 1)];
}

/* From the walk's `registers`. */
static __always_inline void take_registers(struct walk *walk, struct saved_registers where,
                                           __u64 sampled_pc)
{
    walk->pc = saved_register(walk, where.program_counter);
    walk->sp = saved_register(walk, where.stack_pointer);
    walk->fp = saved_register(walk, where.frame_pointer);
    walk->link = where.link ? saved_register(walk, where.link) : 0;
    walk->sampled_pc = (__s64)sampled_pc > 0 ? sampled_pc : walk->pc; /* and not the kernel's */
}

static __always_inline void begin_walk(struct walk *walk, const struct runtime_program *program,
                                       bool whole)
{
    walk->program = *program;
    walk->key = 0;
    walk->most_frames = whole ? RUNTIME_MOST_FRAMES : 1;
    walk->stack.kind = RECORD_OF_FRAMES;
    walk->stack.bias = program->bias;
    walk->stack.interpreter = program->interpreter;
    walk->stack.count = 0;
    walk->stack.is_in_own_jit = false;
    walk->stack.is_only_leaf = !whole;
}

static __always_inline void add_frame(struct walk *walk, struct runtime_frame frame)
{
    walk->stack.frames[walk->stack.count++ % RUNTIME_MOST_FRAMES] = frame;
    walk->key = mix(mix(walk->key, frame.code), (__u32)frame.offset | (__u64)frame.mark << 32);
}

/* Where a walker may keep a word about this thread. It is only a cache. */
static __always_inline __u64 *thread_slot(const struct walk *walk, struct walkers_state *state)
{
    return &state->thread_states[(walk->tid + mix(0, walk->program.root)) % THREAD_SLOTS];
}

static __always_inline bool is_described(const struct walkers_state *state, __u64 id)
{
    const __u64 *set = state->described[id / 2 % DESCRIBED_SETS];
    return set[0] == id || set[1] == id;
}

/* `size` is of the whole description. */
static __always_inline enum progress send_code(struct walk *walk, struct code_head *code, __u64 id,
                                               __u64 size)
{
    struct walkers_state *state = state_of_walkers(walk);
    *code = (struct code_head){RECORD_OF_CODE, walk->program.walker, id};
    if (!state || !send_record(walk, code, size))
        return NO_ROOM;
    __u64 *set = state->described[id / 2 % DESCRIBED_SETS];
    set[1] = set[0];
    set[0] = id;
    return DONE;
}
