#include "sample/stacks/shapes.h"

#include "base/index.h"

struct return_list {
    uint64_t addresses[SHAPE_MOST_WORDS];
    size_t count;
};

static uint64_t word_of(const struct keyed_stack *stack, size_t index)
{
    return address_in(stack->words[STACK_KERNEL_WORDS + STACK_USER_WORDS + index],
                      SAVED_REGISTERS.link);
}

/* Those that are not in a register. False if the chain is not whole, or is too long. */
static bool list_returns(const struct keyed_stack *stack, const struct sample *unwound,
                         struct return_list *list)
{
    const uint64_t *word = unwound->chain;
    const uint64_t *end = word + unwound->chain_length - 1;
    if (!unwound->chain_length || *end != CHAIN_WHOLE)
        return false;
    while (word < end && *word != (uint64_t)PERF_CONTEXT_USER)
        word++;
    word += 2;
    if (SAVED_REGISTERS.link && word < end &&
        *word == address_in(stack->registers[SAVED_REGISTERS.link], true))
        word++;
    for (; word < end; word++) {
        if (list->count == SHAPE_MOST_WORDS)
            return false;
        if (*word != (uint64_t)PERF_CONTEXT_USER)
            list->addresses[list->count++] = *word;
    }
    return true;
}

/* Earlier calls may have left the same addresses in other places. All that could be the real ones
 * are taken: those between an address's first place in order and its last. */
static bool find_words(const struct keyed_stack *stack, const struct return_list *list,
                       struct stack_shape *shape)
{
    size_t last[SHAPE_MOST_WORDS];
    size_t at = stack->copy_bytes / sizeof *stack->words;
    for (size_t i = list->count; i-- > 0;) {
        do {
            if (!at--)
                return false;
        } while (word_of(stack, at) != list->addresses[i]);
        last[i] = at;
    }
    for (size_t i = 0, first = 0; i < list->count; i++, first++) {
        while (word_of(stack, first) != list->addresses[i])
            first++;
        for (at = first; at <= last[i]; at++) {
            if (word_of(stack, at) != list->addresses[i])
                continue;
            if (shape->count == SHAPE_MOST_WORDS)
                return false;
            shape->places[shape->count] = (__u16)at;
            shape->values[shape->count++] = (__u32)list->addresses[i];
            shape->key = hash_mix(shape->key + at, list->addresses[i]);
        }
    }
    return true;
}

void shapes_learn(struct stack_shape *shapes, const struct keyed_stack *stack,
                  const struct sample *unwound)
{
    struct return_list list = {0};
    struct stack_shape shape = {.key = stack->outset, .outset = stack->outset};
    if (!stack->outset || !list_returns(stack, unwound, &list) || !find_words(stack, &list, &shape))
        return;
    struct stack_shape *ways = &shapes[first_shape_slot(stack->outset)];
    struct stack_shape *slot = &ways[hash_mix(stack->key, stack->time_ns) % SHAPE_WAYS];
    for (size_t i = SHAPE_WAYS; i-- > 0;) {
        if (ways[i].key == shape.key)
            return;
        if (!ways[i].key)
            slot = &ways[i];
    }
    /* has_shape() in the program is the pair of these: it reads the key before and after. */
    __u64 key = shape.key;
    shape.key = 0;
    __atomic_store_n(&slot->key, 0, __ATOMIC_SEQ_CST);
    *slot = shape;
    __atomic_store_n(&slot->key, key, __ATOMIC_SEQ_CST);
}
