#include "sample/heap/heap_stacks.h"

void heap_chain_free(struct heap_chain *chain)
{
    ARRAY_FREE(chain->words);
}

static bool is_another(const struct heap_stacks *stacks, uint64_t key, struct heap_chain chain)
{
    uint32_t id = TABLE_FIND(stacks->table, &key);
    const struct heap_chain *own = id == NO_ID ? &chain : &stacks->table.items[id].chain;
    return own->words.count != chain.words.count ||
           memcmp(own->words.items, chain.words.items,
                  chain.words.count * sizeof *chain.words.items) != 0;
}

static uint64_t keep(struct heap_stacks *stacks, struct heap_chain chain)
{
    uint64_t key = chain.words.count;
    ARRAY_EACH(word, chain.words)
        key = (key ^ key >> 29 ^ *word) * 0x9e3779b97f4a7c15;
    do
        key = (key + 1) | UINT64_C(1) << 63;
    while (is_another(stacks, key, chain));
    uint32_t id = TABLE_INTERN(stacks->table, &key);
    struct heap_stack *stack = &stacks->table.items[id];
    stack->is_used = true;
    if (stack->chain.words.count)
        heap_chain_free(&chain);
    else
        stack->chain = chain;
    return key;
}

static uint64_t mark_of_mode(uint32_t mode)
{
    return mode == MODE_NAMED                ? CHAIN_NAMED
           : mode == PERF_RECORD_MISC_KERNEL ? (uint64_t)PERF_CONTEXT_KERNEL
                                             : (uint64_t)PERF_CONTEXT_USER;
}

uint64_t heap_stacks_add(struct heap_stacks *stacks, const struct sample *sample)
{
    struct heap_chain chain = {0};
    if (sample->chain_length >= 2) {
        ARRAY_APPEND(chain.words, sample->chain, sample->chain_length);
    } else {
        ARRAY_PUSH(chain.words, mark_of_mode(sample->mode));
        ARRAY_PUSH(chain.words, sample->ip);
    }
    return keep(stacks, chain);
}

uint64_t heap_stacks_add_caller(struct heap_stacks *stacks, const struct sample *sample)
{
    struct heap_chain chain = {0};
    if (sample->chain_length < 3 || chain_word_ends(sample->chain[2]))
        return 0;
    bool follows_mark = chain_mode_of_mark(sample->chain[2]) != PERF_RECORD_MISC_CPUMODE_UNKNOWN;
    if (!follows_mark)
        ARRAY_PUSH(chain.words, sample->chain[0]);
    ARRAY_APPEND(chain.words, sample->chain + 2, sample->chain_length - 2);
    if (!follows_mark && sample->chain[0] == (uint64_t)PERF_CONTEXT_USER)
        chain.words.items[1]--; /* a chain starts with where it is, and not where it returns to */
    return keep(stacks, chain);
}

void heap_stacks_append(const struct heap_stacks *stacks, uint64_t key, struct heap_chain *chain)
{
    uint32_t id = TABLE_FIND(stacks->table, &key);
    const struct heap_chain *own = id == NO_ID ? NULL : &stacks->table.items[id].chain;
    if (own)
        ARRAY_APPEND(chain->words, own->words.items, own->words.count);
}

void heap_stacks_use(struct heap_stacks *stacks, uint64_t key)
{
    uint32_t id = TABLE_FIND(stacks->table, &key);
    if (id != NO_ID)
        stacks->table.items[id].is_used = true;
}

void heap_stacks_sweep(struct heap_stacks *stacks)
{
    ARRAY_EACH(stack, stacks->table) {
        if (!stack->is_used)
            heap_chain_free(&stack->chain);
    }
    TABLE_KEEP(stacks->table, stack, stack->is_used);
    ARRAY_EACH(stack, stacks->table)
        stack->is_used = false;
}

void heap_stacks_free(struct heap_stacks *stacks)
{
    ARRAY_EACH(stack, stacks->table)
        heap_chain_free(&stack->chain);
    TABLE_FREE(stacks->table);
}
