#include "runtime/stamped_stacks.h"

#include "base/clock.h"

/* A stack is read in its sample's own interrupt, but a host may stop a virtual CPU in between. */
#define LONGEST_STOP_NS (100 * NS_PER_MS)
/* Between the samples that two events take of one hit of a tracepoint. */
#define LONGEST_HIT_NS (NS_PER_MS / 4)

void stamped_stacks_free(struct stamped_stacks *stacks)
{
    ARRAY_FREE(stacks->words);
    ARRAY_FREE(stacks->list);
}

static void append(struct stamped_stacks *stacks, struct stamped_stack entry,
                   const struct runtime_stack *stack)
{
    entry.at = stacks->words.count;
    ARRAY_PUSH(stacks->list, entry);
    ARRAY_APPEND(stacks->words, (const uint64_t *)stack,
                 RUNTIME_STACK_BYTES(stack->count) / sizeof(uint64_t));
}

void stamped_stacks_add(struct stamped_stacks *stacks, const struct runtime_stack *stack)
{
    append(stacks, (struct stamped_stack){.stamp = stack->stamp}, stack);
    stacks->is_sorted = false;
}

static int compare_sources(const struct sample_stamp *one, const struct sample_stamp *other)
{
    return one->tid != other->tid   ? COMPARE(one->tid, other->tid)
           : one->cpu != other->cpu ? COMPARE(one->cpu, other->cpu)
                                    : COMPARE(one->event_id, other->event_id);
}

static int compare_stamps(const void *left, const void *right)
{
    const struct sample_stamp *one = left;
    const struct sample_stamp *other = right;
    int order = compare_sources(one, other);
    return order ? order : COMPARE(one->time_ns, other->time_ns);
}

static const struct runtime_stack *stack_of(const struct stamped_stacks *stacks,
                                            const struct stamped_stack *entry)
{
    return (const void *)(stacks->words.items + entry->at);
}

/* Where a stamp cannot have its sample's time, order decides: on one CPU an event's stacks and its
 * samples take turns, so a sample's is the last before it, unless an earlier sample has had that.
 */
const struct runtime_stack *stamped_stacks_find(struct stamped_stacks *stacks,
                                                const struct sample *sample, bool of_tracepoint)
{
    if (!stacks->list.count)
        return NULL;
    if (!stacks->is_sorted)
        ARRAY_SORT(stacks->list, compare_stamps);
    stacks->is_sorted = true;
    struct sample_stamp wanted = {(uint32_t)sample->tid, sample->cpu,
                                  of_tracepoint ? 0 : sample->id, sample->time};
    size_t after = ARRAY_PARTITION(stacks->list, each, compare_stamps(&each->stamp, &wanted) <= 0);
    while (after-- > 0 && !compare_sources(&stacks->list.items[after].stamp, &wanted)) {
        struct stamped_stack *entry = &stacks->list.items[after];
        const struct runtime_stack *stack = stack_of(stacks, entry);
        if (stack->has_sample_time
                ? entry->stamp.time_ns != sample->time
                : entry->taker_id == sample->id && entry->taker_ns != sample->time)
            return NULL;
        /* The events of one fault may share a stamp, and not all of them take the callers. */
        if (!stack->is_only_leaf || !sample->chain_length) {
            entry->taker_id = sample->id;
            entry->taker_ns = sample->time;
            return stack;
        }
        if (!stack->has_sample_time)
            return NULL;
    }
    return NULL;
}

void stamped_stacks_drop_before(struct stamped_stacks *stacks, uint64_t time_ns)
{
    struct stamped_stacks kept = {0};
    ARRAY_EACH(entry, stacks->list) {
        if (entry->stamp.time_ns + (entry->taker_ns ? LONGEST_HIT_NS : LONGEST_STOP_NS) >= time_ns)
            append(&kept, *entry, stack_of(stacks, entry));
    }
    stacks->list.count = stacks->words.count = 0;
    ARRAY_APPEND(stacks->list, kept.list.items, kept.list.count);
    ARRAY_APPEND(stacks->words, kept.words.items, kept.words.count);
    stamped_stacks_free(&kept);
}
