#include "sample/stacks/keyed_stacks.h"

#include "runtime/registers.h"
#include "runtime/runtime_frames.h"
#include "sample/stacks/shapes.h"

enum { READINGS_AFTER_FORGETTING = 2 };

static size_t size_of(const struct keyed_stack *stack)
{
    return STACK_HEAD_BYTES + stack->copy_bytes + stack->frames_bytes;
}

static void *frames_of(struct keyed_stack *stack)
{
    return (char *)stack + STACK_HEAD_BYTES + stack->copy_bytes;
}

static void free_forms(const struct known_stack *known)
{
    free(known->native.chain);
    free(known->interpreted.chain);
}

void keyed_stacks_add(struct keyed_stacks *stacks, const struct keyed_stack *stack)
{
    size_t size = size_of(stack);
    uint32_t id = TABLE_INTERN(stacks->table, &stack->key);
    struct known_stack *kept = &stacks->table.items[id];
    kept->used_in = stacks->reading;
    kept->is_forgotten = false;
    if (kept->native.chain || kept->pending)
        return;
    kept->pending = memcpy(memory_resize(NULL, size, 1), stack, size);
    stacks->pending_bytes += size;
}

/* Every wait ends in the scheduler and then in our program. Their caller tells why it waits. */
static size_t first_telling_frame(const struct keyed_stacks *stacks, const __u64 *frames)
{
    size_t first = 0;
    for (size_t i = 0; i + 1 < STACK_KERNEL_WORDS && frames[i]; i++) {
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

static struct stack_form form_of(const struct sample *sample)
{
    uint64_t *chain = memory_zeroed(sample->chain_length + 1, sizeof *chain);
    array_copy(chain, sample->chain, sample->chain_length * sizeof *chain);
    return (struct stack_form){sample->ip, sample->mode, chain, sample->chain_length};
}

/* Asking for the origin also has an unknown process searched for a runtime. */
static void keep_forms(struct pipeline *pipeline, struct known_stack *known, struct sample *sample)
{
    struct runtime_frames *runtimes = pipeline->runtime_frames;
    bool in_kernel = sample->chain_length && sample->chain[0] == (uint64_t)PERF_CONTEXT_KERNEL;
    sample->ip = sample->chain_length > 1 ? sample->chain[1] : 0;
    sample->mode = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    known->native = form_of(sample);
    pipeline_settle(pipeline); /* the merged chain will lie where the last one does */
    const struct sample_origin *origin = tracker_origin(&pipeline->tracker, sample);
    if (known->pending->frames_bytes &&
        runtime_frames_merge(runtimes, frames_of(known->pending), origin, sample)) {
        known->interpreted = form_of(sample);
        known->edition = runtimes->edition;
    }
}

static void make_chain(struct keyed_stacks *stacks, struct known_stack *kept)
{
    const struct keyed_stack *stack = kept->pending;
    const __u64 *user = stack->words + STACK_KERNEL_WORDS;
    uint64_t chain[STACK_KERNEL_WORDS + STACK_USER_WORDS + 2];
    uint64_t registers[MOST_SAVED_WORDS];
    size_t first = first_telling_frame(stacks, stack->words);
    size_t length =
        add_frames(chain, 0, PERF_CONTEXT_KERNEL, stack->words + first, STACK_KERNEL_WORDS - first);
    if (length) /* a chain starts with where it is, and this is where it will return to */
        chain[1]--;
    struct sample sample = {
        .pid = (int32_t)stack->pid, .tid = (int32_t)stack->tid, .time = stack->time_ns};
    sample.chain = chain;
    sample.chain_length = add_frames(chain, length, PERF_CONTEXT_USER, user, STACK_USER_WORDS);
    if (stack->copy_bytes && user[0] && architecture_native()) {
        registers_for_sample(stack->registers, registers);
        sample.registers = registers;
        sample.register_mask = architecture_perf_mask(architecture_native());
        sample.stack = (const char *)(user + STACK_USER_WORDS);
        sample.stack_size = stack->copy_bytes;
        if (!pipeline_unwind(stacks->pipeline, &sample,
                             stacks->pending_bytes <= stacks->most_pending_bytes))
            return;
        shapes_learn(stacks->sent.shapes, stack, &sample);
    }
    keep_forms(stacks->pipeline, kept, &sample);
    stacks->pending_bytes -= size_of(stack);
    free(kept->pending);
    kept->pending = NULL;
}

void keyed_stacks_unwind_one(struct keyed_stacks *stacks, __u64 key)
{
    uint32_t id = TABLE_FIND(stacks->table, &key);
    if (id != NO_ID && stacks->table.items[id].pending)
        make_chain(stacks, &stacks->table.items[id]);
}

void keyed_stacks_unwind(struct keyed_stacks *stacks)
{
    for (size_t i = stacks->table.count; stacks->pending_bytes && i-- > 0;)
        if (stacks->table.items[i].pending)
            make_chain(stacks, &stacks->table.items[i]);
}

const struct known_stack *keyed_stacks_use(struct keyed_stacks *stacks, __u64 key)
{
    static const struct known_stack unknown = {0};
    uint32_t id = TABLE_FIND(stacks->table, &key);
    if (id == NO_ID)
        return &unknown;
    stacks->table.items[id].used_in = stacks->reading;
    return &stacks->table.items[id];
}

static void take_form(struct sample *sample, const struct stack_form *form)
{
    sample->ip = form->ip;
    sample->mode = form->chain ? form->mode : PERF_RECORD_MISC_USER;
    sample->chain = form->chain;
    sample->chain_length = form->chain_length;
}

bool keyed_stacks_apply(const struct keyed_stacks *stacks, const struct known_stack *known,
                        struct sample *sample, struct sample *interpreted)
{
    take_form(sample, &known->native);
    sample->flags = (uint16_t)sample->mode;
    if (!known->interpreted.chain || known->edition != stacks->pipeline->runtime_frames->edition)
        return false;
    *interpreted = *sample;
    take_form(interpreted, &known->interpreted);
    return true;
}

void keyed_stacks_retire(struct keyed_stacks *stacks, uint64_t readings)
{
    __typeof__(stacks->table) all = stacks->table;
    memset(&stacks->table, 0, sizeof stacks->table);
    ARRAY_EACH(kept, all) {
        uint64_t unused = kept->pending ? 0 : stacks->reading - kept->used_in;
        if (kept->is_forgotten && unused > READINGS_AFTER_FORGETTING) {
            free_forms(kept);
            continue;
        }
        if (!kept->is_forgotten && unused >= readings) {
            sent_stacks_forget(stacks->sent, kept->key);
            kept->is_forgotten = true;
            kept->used_in = stacks->reading;
        }
        uint32_t id = TABLE_ADD(stacks->table, &kept->key);
        stacks->table.items[id] = *kept;
    }
    TABLE_FREE(all);
}

void keyed_stacks_free(struct keyed_stacks *stacks)
{
    ARRAY_EACH(kept, stacks->table) {
        free_forms(kept);
        free(kept->pending);
    }
    TABLE_FREE(stacks->table);
}
