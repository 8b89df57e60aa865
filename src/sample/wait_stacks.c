#include "sample/wait_stacks.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"

enum { MOST_PENDING_BYTES = 16 * 1024 * 1024, READINGS_AFTER_FORGETTING = 2 };

void wait_stacks_add(struct wait_stacks *stacks, const struct wait_stack *stack)
{
    size_t size = WAIT_STACK_HEAD_BYTES + stack->copy_bytes;
    uint32_t id = TABLE_INTERN(stacks->table, &stack->key);
    struct kept_wait_stack *kept = &stacks->table.items[id];
    kept->used_in = stacks->reading;
    kept->is_forgotten = false;
    if (kept->chain || kept->pending)
        return;
    kept->pending = memcpy(memory_resize(NULL, size, 1), stack, size);
    stacks->pending_bytes += size;
}

void wait_stacks_add_sleeper(struct wait_stacks *stacks, const struct wait_stack *stack,
                             bool copies)
{
    AUTO_FREE struct wait_stack *copy = memory_resize(NULL, 1, sizeof *copy);
    char path[64];
    memcpy(copy, stack, WAIT_STACK_HEAD_BYTES);
    text_format(path, sizeof path, "/proc/%u/mem", stack->tid);
    AUTO_CLOSE int memory = copies ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t size = memory < 0 ? 0
                              : pread(memory, (char *)copy + WAIT_STACK_HEAD_BYTES,
                                      sizeof *copy - WAIT_STACK_HEAD_BYTES,
                                      (off_t)stack->registers[SAVED_REGISTERS.stack_pointer]);
    copy->copy_bytes = (uint32_t)MAX(size, 0);
    copy->words[WAIT_KERNEL_WORDS + 1] = 0;
    wait_stacks_add(stacks, copy);
}

/* Every wait ends in the scheduler and then in our program. Their caller tells why it waits. */
static size_t first_telling_frame(const struct wait_stacks *stacks, const __u64 *frames)
{
    size_t first = 0;
    for (size_t i = 0; i + 1 < WAIT_KERNEL_WORDS && frames[i]; i++) {
        if (frames[i] >= stacks->scheduler_start && frames[i] < stacks->scheduler_end)
            first = i + 1;
        else if (first)
            break;
    }
    return frames[first] ? first : 0;
}

static size_t add_frames(uint64_t *chain, size_t length, uint64_t mark, const __u64 *frames,
                         size_t most)
{
    if (frames[0])
        chain[length++] = mark;
    for (size_t i = 0; i < most && frames[i]; i++)
        chain[length++] = frames[i];
    return length;
}

static void make_chain(struct wait_stacks *stacks, struct kept_wait_stack *kept)
{
    const struct wait_stack *stack = kept->pending;
    const __u64 *user = stack->words + WAIT_KERNEL_WORDS;
    uint64_t chain[WAIT_KERNEL_WORDS + WAIT_USER_WORDS + 2];
    uint64_t registers[MOST_SAVED_WORDS];
    size_t first = first_telling_frame(stacks, stack->words);
    size_t length =
        add_frames(chain, 0, PERF_CONTEXT_KERNEL, stack->words + first, WAIT_KERNEL_WORDS - first);
    if (length) /* a chain starts with where it is, and this is where it will return to */
        chain[1]--;
    struct sample sample = {
        .pid = (int32_t)stack->pid, .tid = (int32_t)stack->tid, .time = stack->time_ns};
    sample.chain = chain;
    sample.chain_length = add_frames(chain, length, PERF_CONTEXT_USER, user, WAIT_USER_WORDS);
    if (stack->copy_bytes && user[0] && architecture_native()) {
        wait_stack_registers(stack, registers);
        sample.registers = registers;
        sample.register_mask = architecture_perf_mask(architecture_native());
        sample.stack = (const char *)(user + WAIT_USER_WORDS);
        sample.stack_size = stack->copy_bytes;
        if (!pipeline_unwind(stacks->pipeline, &sample,
                             stacks->pending_bytes <= MOST_PENDING_BYTES))
            return;
    }
    kept->chain_length = sample.chain_length;
    kept->chain = memory_zeroed(sample.chain_length + 1, sizeof *chain);
    array_copy(kept->chain, sample.chain, sample.chain_length * sizeof *chain);
    stacks->pending_bytes -= WAIT_STACK_HEAD_BYTES + stack->copy_bytes;
    free(kept->pending);
    kept->pending = NULL;
}

void wait_stacks_unwind(struct wait_stacks *stacks)
{
    for (size_t i = stacks->table.count; stacks->pending_bytes && i-- > 0;)
        if (stacks->table.items[i].pending)
            make_chain(stacks, &stacks->table.items[i]);
}

const struct kept_wait_stack *wait_stacks_use(struct wait_stacks *stacks, __u64 key)
{
    static const struct kept_wait_stack unknown = {0};
    uint32_t id = TABLE_FIND(stacks->table, &key);
    if (id == NO_ID)
        return &unknown;
    stacks->table.items[id].used_in = stacks->reading;
    return &stacks->table.items[id];
}

void wait_stacks_retire(struct wait_stacks *stacks, const struct waits *waits, uint64_t readings)
{
    __typeof__(stacks->table) all = stacks->table;
    memset(&stacks->table, 0, sizeof stacks->table);
    ARRAY_EACH(kept, all) {
        uint64_t unused = kept->pending ? 0 : stacks->reading - kept->used_in;
        if (kept->is_forgotten && unused > READINGS_AFTER_FORGETTING) {
            free(kept->chain);
            continue;
        }
        if (!kept->is_forgotten && unused >= readings) {
            waits_forget_stack(waits, kept->key);
            kept->is_forgotten = true;
            kept->used_in = stacks->reading;
        }
        uint32_t id = TABLE_ADD(stacks->table, &kept->key);
        stacks->table.items[id] = *kept;
    }
    TABLE_FREE(all);
}

void wait_stacks_free(struct wait_stacks *stacks)
{
    ARRAY_EACH(kept, stacks->table) {
        free(kept->chain);
        free(kept->pending);
    }
    TABLE_FREE(stacks->table);
}
