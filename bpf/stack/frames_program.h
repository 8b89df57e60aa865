/* For the BPF program of any trigger: reads the frames of whichever runtime the current thread is
 * in. frame_reader_share() gives all such programs the same maps. */
#pragma once

#include "bpf/kernel.h"

#define WALK_STEP __noinline
#include "bpf/runtimes/walkers.h"

const volatile struct saved_registers saved = {0};
const volatile __u64 frames_waking_bytes = 0; /* with 0, no frames are read */
const volatile __u32 walkers_left_out = 0;    /* a bit each; verifying one takes long */

struct {
    __uint(type, MAP_HASH);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(struct program_key));
    __uint(value_size, sizeof(struct runtime_program));
} frame_programs SEC(".maps");

struct {
    __uint(type, MAP_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct walkers_state));
} frame_state SEC(".maps");

struct {
    __uint(type, MAP_RING);
} frame_records SEC(".maps");

/* One for each object, whose programs must not interrupt each other while they walk. */
struct {
    __uint(type, MAP_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, WALK_BYTES);
} walks SEC(".maps");

/* Every step of a walker starts here. So where no frames are read, as on a kernel that reading user
 * memory can lock up, the verifier drops all that follows. */
static __always_inline void *walk_at(__u64 handle)
{
    return frames_waking_bytes ? bpf_map_lookup_elem(&walks, &(__u32){(__u32)handle}) : NULL;
}

static __always_inline struct walkers_state *state_of_walkers(struct walk *walk)
{
    (void)walk;
    return bpf_map_lookup_elem(&frame_state, &(__u32){0});
}

static __always_inline bool read_user(struct walk *walk, void *to, __u32 size, __u64 address)
{
    (void)walk;
    return bpf_probe_read_user(to, size, (const void *)address) == 0;
}

static __always_inline bool read_stack(struct walk *walk, void *to, __u32 size, __u64 address)
{
    return read_user(walk, to, size, address);
}

static __always_inline bool is_left_out(enum walker walker)
{
    return walkers_left_out >> walker & 1;
}

static __always_inline bool send_record(struct walk *walk, void *record, __u64 size)
{
    (void)walk;
    return ring_send(&frame_records, frames_waking_bytes, record, size);
}

static __always_inline void count_lost_frames(void)
{
    struct walkers_state *state = state_of_walkers(NULL);
    if (state)
        __sync_fetch_and_add(&state->lost, 1);
}

static __always_inline struct program_key program_of(struct task_struct *task)
{
    struct mm_struct *mm = BPF_CORE_READ(task, mm);
    return (struct program_key){BPF_CORE_READ(mm, start_code), BPF_CORE_READ(mm, end_code),
                                BPF_CORE_READ(mm, start_stack)};
}

/* These are global, to be verified once. This returns whether to try the program's next runtime. */
__noinline int walk_runtime(int whole, __u64 index)
{
    struct program_key key = program_of((struct task_struct *)bpf_get_current_task());
    key.start_stack += index;
    const struct runtime_program *program = bpf_map_lookup_elem(&frame_programs, &key);
    struct walk *walk = program ? walk_at(0) : NULL;
    if (!walk)
        return false;
    begin_walk(walk, program, whole);
    if (walk_frames(walk, 0) != NO_ROOM)
        return !walk->stack.count && walk->program.has_next;
    walk->stack.count = 0;
    walk->key = 0;
    count_lost_frames();
    return false;
}

/* Returns whether the process has a runtime. */
__noinline int walk_current_thread(int whole, __u64 sampled_pc)
{
    struct task_struct *task = current_task();
    struct program_key key = program_of(task);
    struct walk *walk = bpf_map_lookup_elem(&frame_programs, &key) ? walk_at(0) : NULL;
    if (!walk)
        return false;
    bpf_probe_read_kernel(walk->registers, saved.words * 8, registers_of(task));
    take_registers(walk,
                   (struct saved_registers){.stack_pointer = saved.stack_pointer,
                                            .frame_pointer = saved.frame_pointer,
                                            .program_counter = saved.program_counter,
                                            .link = saved.link},
                   sampled_pc);
    walk->thread_pointer = thread_pointer_of(task);
    walk->tid = (__u32)bpf_get_current_pid_tgid();
    walk->stack.count = 0;
    for (__u64 index = 0; index < MOST_RUNTIMES_A_PROGRAM && walk_runtime(whole, index); index++)
        continue;
    return true;
}

/* NULL in a process with no runtime. Unless the stack is to be `whole`, it has one frame at most.
 * `sampled_pc` may be 0. */
static __always_inline struct walk *take_frames(bool whole, __u64 sampled_pc)
{
    const struct walkers_state *state = frames_waking_bytes ? state_of_walkers(NULL) : NULL;
    return state && state->has_programs && walk_current_thread(whole, sampled_pc) ? walk_at(0)
                                                                                  : NULL;
}
