#include "sample/stacks/sleepers.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/index.h"
#include "base/text.h"
#include "bpf/futex_kind.h"
#include "runtime/runtime_frames.h"

enum { COPY_AT = STACK_KERNEL_WORDS + STACK_USER_WORDS };

static void close_memory(struct sleeper_reader *reader)
{
    if (reader->pid && reader->memory >= 0)
        close(reader->memory);
    reader->pid = 0;
}

/* Returns how much there was. */
static size_t read_memory(struct sleeper_reader *reader, const struct keyed_stack *found,
                          uint64_t address, void *to, size_t size)
{
    if (reader->pid != found->pid || reader->memory < 0) {
        char path[64];
        close_memory(reader);
        text_format(path, sizeof path, "/proc/%u/mem", found->tid);
        reader->memory = open(path, O_RDONLY | O_CLOEXEC);
        reader->pid = found->pid;
    }
    ssize_t got = reader->memory < 0 ? 0 : pread(reader->memory, to, size, (off_t)address);
    return (size_t)MAX(got, 0);
}

/* The first thread's stack ends at its arguments, and any other's at its thread pointer. */
static size_t bytes_in_use(const struct keyed_stack *found, uint64_t top)
{
    uint64_t to_end = MIN(found->program.start_stack + 64 - top, found->thread_pointer - top);
    return MIN(to_end, STACK_COPY_WORDS * sizeof *found->words);
}

static uint64_t key_of(const struct keyed_stack *stack, const struct runtime_stack *frames)
{
    const struct saved_registers saved = SAVED_REGISTERS;
    uint64_t key = hash_mix(hash_mix(stack->time_ns, stack->pid), stack->copy_bytes);
    for (size_t i = 0; i < STACK_KERNEL_WORDS && stack->words[i]; i++)
        key = hash_mix(key, stack->words[i]);
    key = hash_mix(key, stack->words[STACK_KERNEL_WORDS]);
    key = hash_mix(key, saved.link ? address_in(stack->registers[saved.link], true) : 0);
    for (size_t i = 0; i < stack->copy_bytes / sizeof *stack->words; i++) {
        uint64_t address = address_in(stack->words[COPY_AT + i], saved.link);
        if (may_be_code(&stack->ranges, address))
            key = hash_mix(key + i, address);
    }
    for (size_t i = 0; frames && i < frames->count; i++) {
        const struct runtime_frame *frame = &frames->frames[i];
        key = hash_mix(hash_mix(key, frame->code),
                       (uint32_t)frame->offset | (uint64_t)frame->mark << 32);
    }
    return key;
}

const struct keyed_stack *sleeper_read_stack(struct sleeper_reader *reader,
                                             const struct keyed_stack *found,
                                             enum sleeper_depth depth)
{
    if (!reader->stack)
        reader->stack = memory_resize(NULL, 1, sizeof *reader->stack);
    struct keyed_stack *stack = memcpy(reader->stack, found, STACK_HEAD_BYTES);
    uint64_t top = found->registers[SAVED_REGISTERS.stack_pointer];
    size_t size =
        depth == SLEEPER_WITH_COPY
            ? read_memory(reader, found, top, stack->words + COPY_AT, bytes_in_use(found, top))
            : 0;
    stack->time_ns = reader->time_ns;
    stack->copy_bytes = (uint32_t)size & ~7U;
    stack->words[STACK_KERNEL_WORDS + 1] = 0;
    exclude_own_stack(&stack->ranges, top, stack->copy_bytes);
    const struct runtime_stack *frames =
        depth != SLEEPER_IN_KERNEL && reader->runtimes && stack->words[STACK_KERNEL_WORDS]
            ? runtime_frames_of_sleeper(reader->runtimes, stack)
            : NULL;
    stack->frames_bytes = frames ? (uint32_t)RUNTIME_STACK_BYTES(frames->count) : 0;
    array_copy((char *)stack + STACK_HEAD_BYTES + stack->copy_bytes, frames, stack->frames_bytes);
    stack->key = key_of(stack, frames);
    return stack;
}

enum wait_kind sleeper_read_kind(struct sleeper_reader *reader, const struct keyed_stack *found)
{
    const struct saved_registers saved = SAVED_REGISTERS;
    const __u64 *registers = found->registers;
    if (found->kind != WAIT_LOCK ||
        !futex_may_be_young_condition(registers[saved.arguments[1]],
                                      (uint32_t)registers[saved.arguments[2]]))
        return (enum wait_kind)found->kind;
    struct condition_head head = {0};
    read_memory(reader, found, condition_head_address(registers[saved.arguments[0]]), &head,
                sizeof head);
    return is_young_condition(&head) ? WAIT_CONDITION : WAIT_LOCK;
}

void sleeper_reader_free(struct sleeper_reader *reader)
{
    close_memory(reader);
    free(reader->stack);
}
