/* For a trigger that sums in the kernel: gives the current stack a key, and sends a stack to the
 * loader when its key is new. A stack is the kernel's callers, the user's, a copy to unwind, and a
 * runtime's frames. */
#pragma once

#include "bpf/membership_program.h"
#include "bpf/stack/answers_program.h"
#include "bpf/stack/frames_program.h"
#include "bpf/stack/keyed_record.h"

enum { STACK_OF_USER = 1 << 8, SMALLEST_PAGE = 4096, BLOCK_BYTES = STACK_BLOCK_WORDS * 8 };
enum { COPY_AT = STACK_KERNEL_WORDS + STACK_USER_WORDS, COPY_BYTES = STACK_COPY_WORDS * 8 };

const volatile bool with_kernel = true, with_user = true;
const volatile __u32 most_copied_bytes = 0; /* with 0, the verifier drops the code that copies */
const volatile bool is_at_probes = false;
const volatile __u64 waking_bytes = 0;

/* The loader sets these. */
__u32 copied_process;
bool copies_all;
struct stack_shape shapes[SHAPE_SLOTS];

struct {
    __uint(type, MAP_HASH);
    __type(key, __u64);
    __type(value, __u64);
} sent SEC(".maps");

struct {
    __uint(type, MAP_RING);
} records SEC(".maps");

/* What may be taken from an earlier stack that had the same circumstances. */
enum sampled_part { SAMPLES_NOTHING, SAMPLES_KERNEL, SAMPLES_ALL };

/* The kernel's callers hardly vary under equal callers of the user's. */
enum { KERNEL_WALKS_ONE_IN = 128, WHOLE_WALKS_ONE_IN = 16 };

struct stack_request {
    struct task_ids ids;
    __u64 now_ns, circumstances;
    enum sampled_part sampled;
    bool wants_kernel;
};

struct scratch {
    struct walk_allowance allowance;
    struct stack_request request;
    bool is_recognized;    /* by its shape, so that it has not been copied */
    volatile __u64 number; /* a pointer becomes one by passing through here */
    struct keyed_stack stack;
};

/* A trigger's programs share the first, and so must not interrupt each other. */
enum { SCRATCH_OF_TRIGGER, SCRATCH_OF_SEARCH, SCRATCH_COUNT };

struct {
    __uint(type, MAP_PERCPU_ARRAY);
    __uint(max_entries, SCRATCH_COUNT);
    __type(key, __u32);
    __type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline struct scratch *scratch_at(__u32 index)
{
    return bpf_map_lookup_elem(&scratches, &index);
}

static __always_inline bool is_copied(__u32 pid)
{
    return copies_all || pid == copied_process;
}

static __always_inline bool send(void *record, __u64 size)
{
    return ring_send(&records, waking_bytes, record, size);
}

static __always_inline void read_registers(struct keyed_stack *stack, struct task_struct *task)
{
    bpf_probe_read_kernel(stack->registers, saved.words * 8, registers_of(task));
}

/* These two add a block of words to the key. They are global, to be verified once. */
__noinline int mix_callers(__u64 first)
{
    struct scratch *scratch = scratch_at(SCRATCH_OF_TRIGGER);
    if (!scratch)
        return 0;
    const __u64 *words = scratch->stack.words + at_most(first, COPY_AT - STACK_BLOCK_WORDS);
    __u64 key = scratch->stack.key;
    for (int i = 0; i < STACK_BLOCK_WORDS; i++)
        key = mix(key, words[i]);
    scratch->stack.key = key;
    return 0;
}

__noinline int mix_copy(__u64 first)
{
    struct scratch *scratch = scratch_at(SCRATCH_OF_TRIGGER);
    if (!scratch)
        return 0;
    const __u64 *words =
        scratch->stack.words + at_most(first, COPY_AT + STACK_COPY_WORDS - STACK_BLOCK_WORDS);
    const struct code_ranges ranges = scratch->stack.ranges;
    bool has_link = saved.link;
    __u64 key = scratch->stack.key + first;
#pragma unroll
    for (__u64 i = 0; i < STACK_BLOCK_WORDS; i++) {
        __u64 address = address_in(words[i], has_link);
        if (may_be_code(&ranges, address))
            key = mix(key + i, address);
    }
    scratch->stack.key = key;
    return 0;
}

/* The first thread's stack ends at its arguments, and any other's at its thread pointer. A read
 * takes all or nothing, so one that fails is tried again without its last page. */
static __always_inline __u32 read_user_stack(struct keyed_stack *stack, struct task_struct *task)
{
    __u64 top = stack->registers[saved.stack_pointer];
    __u64 size = at_most(BPF_CORE_READ(task, mm, start_stack) + 64 - top, most_copied_bytes);
    size = at_most(thread_pointer_of(task) - top, size) & ~7U;
    for (int tries = 0; tries <= COPY_BYTES / SMALLEST_PAGE && (__s64)size > 0; tries++) {
        if (!bpf_probe_read_user(stack->words + COPY_AT, at_most(size, COPY_BYTES),
                                 (const void *)top))
            return (__u32)size;
        size = ((top + size - 1) & -(__u64)SMALLEST_PAGE) - top;
    }
    return 0;
}

static __always_inline void find_code(struct code_ranges *ranges, struct mm_struct *memory)
{
    __u64 mappings = BPF_CORE_READ(memory, mmap_base);
    ranges->code_start = BPF_CORE_READ(memory, start_code);
    ranges->code_size = BPF_CORE_READ(memory, end_code) - ranges->code_start;
    ranges->libraries_start = mappings - mappings / 8;
    ranges->libraries_size = mappings / 4;
}

/* Adds the shape in this slot to the key, if it is the stack's. */
__noinline int has_shape(__u64 slot)
{
    struct scratch *scratch = scratch_at(SCRATCH_OF_TRIGGER);
    const volatile struct stack_shape *shape = &shapes[at_most(slot, SHAPE_SLOTS - 1)];
    __u64 key = shape->key;
    if (!most_copied_bytes || !scratch || !key || shape->outset != scratch->stack.outset)
        return false;
    const __u64 *top = (const __u64 *)scratch->stack.registers[saved.stack_pointer];
    __u32 *word = (__u32 *)(scratch->stack.words + COPY_AT);
    for (__u64 i = 0; i < SHAPE_MOST_WORDS && i < shape->count; i++)
        if (bpf_probe_read_user(word, sizeof *word, top + shape->places[i]) ||
            *word != shape->values[i])
            return false;
    if (shape->key != key)
        return false;
    scratch->stack.key = mix(scratch->stack.key, key);
    return true;
}

/* A thread that is interrupted can be anywhere, so only one in a system call or at a probe has a
 * shape. */
static __always_inline bool recognize(struct keyed_stack *stack)
{
    const __u64 *registers = stack->registers;
    if (!most_copied_bytes || (!is_at_probes && (__s32)registers[saved.call_number] < 0))
        return false;
    stack->outset = mix(mix(mix(0, registers[saved.program_counter]),
                            registers[saved.stack_pointer] % SMALLEST_PAGE),
                        saved.link ? address_in(registers[saved.link], true) : 0);
    for (__u64 way = 0; way < SHAPE_WAYS; way++)
        if (has_shape(first_shape_slot(stack->outset) + way))
            return true;
    return false;
}

/* Also adds it to the key, unless its shape is there. */
__noinline int copy_user_stack(void)
{
    struct scratch *scratch = scratch_at(SCRATCH_OF_TRIGGER);
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    struct mm_struct *memory = BPF_CORE_READ(task, mm);
    if (!most_copied_bytes || !scratch || !memory)
        return 0;
    struct keyed_stack *stack = &scratch->stack;
    find_code(&stack->ranges, memory);
    stack->copy_bytes = read_user_stack(stack, task);
    exclude_own_stack(&stack->ranges, stack->registers[saved.stack_pointer], stack->copy_bytes);
    if (scratch->is_recognized)
        return 0;
    stack->key = mix(mix(stack->key, stack->copy_bytes), stack->registers[saved.program_counter]);
    if (saved.link)
        stack->key = mix(stack->key, address_in(stack->registers[saved.link], true));
    __u64 words = at_most(*(volatile __u32 *)&stack->copy_bytes / 8, STACK_COPY_WORDS);
    __builtin_memset(stack->words + COPY_AT + words, 0, BLOCK_BYTES);
    for (__u64 first = 0; first < STACK_COPY_WORDS && first < words; first += STACK_BLOCK_WORDS)
        mix_copy(COPY_AT + first);
    return 0;
}

static __always_inline void take_callers(void *context, struct keyed_stack *stack, __u64 first,
                                         __u32 most, __u64 flags)
{
    bpf_get_stack(context, stack->words + first, most * 8, flags);
    for (__u64 at = first; at < first + most && stack->words[at]; at += STACK_BLOCK_WORDS)
        mix_callers(at);
}

static __always_inline bool send_stack(struct keyed_stack *stack, const struct walk *walk)
{
    __u64 copy_bytes = at_most(stack->copy_bytes, COPY_BYTES);
    __u64 frames_bytes = walk && walk->stack.count
                             ? at_most(RUNTIME_STACK_BYTES(walk->stack.count), sizeof walk->stack)
                             : 0;
    if (walk)
        bpf_probe_read_kernel((char *)(stack->words + COPY_AT) + copy_bytes, (__u32)frames_bytes,
                              &walk->stack);
    stack->frames_bytes = (__u32)frames_bytes;
    return send(stack, STACK_HEAD_BYTES + copy_bytes + frames_bytes);
}

/* Returns its key, or 0 if it finds no room. */
static __always_inline __u64 send_if_new(struct scratch *scratch, const struct walk *walk)
{
    const struct stack_request *request = &scratch->request;
    struct keyed_stack *stack = &scratch->stack;
    if (bpf_map_lookup_elem(&sent, &stack->key))
        return stack->key;
    if (scratch->is_recognized)
        copy_user_stack();
    stack->type = RECORD_OF_STACK;
    stack->time_ns = request->now_ns;
    stack->pid = request->ids.pid;
    stack->tid = request->ids.tid;
    if (bpf_map_update_elem(&sent, &stack->key, &(__u64){0}, 0))
        return 0;
    if (send_stack(stack, walk))
        return stack->key;
    bpf_map_delete_elem(&sent, &stack->key);
    return 0;
}

/* 0 if the stack has to be walked. */
static __always_inline __u64 earlier_key(struct scratch *scratch, __u64 now_ns, __u64 question,
                                         __u32 one_in)
{
    __u64 key = last_answer(&scratch->allowance, now_ns, question, one_in);
    return key && bpf_map_lookup_elem(&sent, &(__u64){key}) ? key : 0;
}

/* 0 if it finds no room. The scratch has the registers and the request. Frame pointers tell no more
 * than a copy that reaches the stack's end, so they are then followed only along with the kernel's
 * callers. */
static __always_inline __u64 key_of_stack(void *context, struct scratch *scratch)
{
    const struct stack_request *request = &scratch->request;
    struct keyed_stack *stack = &scratch->stack;
    __u64 question = mix(mix(0, request->ids.tid), request->circumstances);
    __u64 key = request->sampled == SAMPLES_ALL
                    ? earlier_key(scratch, request->now_ns, question, WHOLE_WALKS_ONE_IN)
                    : 0;
    if (key)
        return key;
    stack->key = mix(0, request->ids.pid);
    stack->copy_bytes = 0;
    stack->words[0] = stack->words[STACK_KERNEL_WORDS] = 0;
    stack->outset = 0;
    scratch->is_recognized = false;
    if (with_user && saved.words && is_copied(request->ids.pid)) {
        scratch->is_recognized = recognize(stack);
        if (!scratch->is_recognized)
            copy_user_stack();
    }
    if (with_user && !scratch->is_recognized &&
        (!stack->copy_bytes || stack->copy_bytes >= most_copied_bytes))
        take_callers(context, stack, STACK_KERNEL_WORDS, STACK_USER_WORDS, STACK_OF_USER);
    const struct walk *walk = with_user ? take_frames(true, 0) : NULL;
    if (walk)
        stack->key ^= walk->key;
    if (request->sampled == SAMPLES_KERNEL) {
        question = mix(stack->key, request->circumstances);
        key = earlier_key(scratch, request->now_ns, question, KERNEL_WALKS_ONE_IN);
        if (key)
            return key;
    }
    if (with_user && !stack->words[STACK_KERNEL_WORDS])
        take_callers(context, stack, STACK_KERNEL_WORDS, STACK_USER_WORDS, STACK_OF_USER);
    if (with_kernel && request->wants_kernel)
        take_callers(context, stack, 0, STACK_KERNEL_WORDS, 0);
    key = send_if_new(scratch, walk);
    keep_answer(question, key);
    return key;
}
