#include "perfdata/deferred_chains.h"

bool deferred_chains_add(struct deferred_chains *store, const struct layout *layout,
                         const struct perf_event_header *record)
{
    struct deferred_part part;
    if (!decode_deferred(layout, record, &part))
        return false;
    struct deferred_chain wanted = {.key = {part.cookie, (uint32_t)part.tid}};
    uint32_t id = TABLE_INTERN(store->chains, &wanted.key);
    store->chains.items[id].words =
        pool_intern(&store->words, 0, part.chain, part.chain_length * sizeof *part.chain);
    return true;
}

bool deferred_chains_join(struct deferred_chains *store, struct sample *sample)
{
    size_t length = sample->chain_length;
    if (length < 2 || sample->chain[length - 2] != PERF_CONTEXT_USER_DEFERRED)
        return false;
    struct deferred_chain wanted = {.key = {sample->chain[length - 1], (uint32_t)sample->tid}};
    uint32_t id = TABLE_FIND(store->chains, &wanted.key);
    if (id == NO_ID) { /* a record without sample_id_all names no thread */
        wanted.key.thread = 0;
        id = TABLE_FIND(store->chains, &wanted.key);
    }
    store->joined.count = 0;
    ARRAY_APPEND(store->joined, sample->chain, length - 2);
    if (id == NO_ID) {
        ARRAY_PUSH(store->joined, CHAIN_CUT);
        store->missing++;
    } else {
        const struct pool_entry *part = &store->words.entries.items[store->chains.items[id].words];
        ARRAY_PUSH(store->joined, PERF_CONTEXT_USER);
        ARRAY_APPEND(store->joined, part->data, part->size / sizeof(uint64_t));
    }
    sample->chain = store->joined.items;
    sample->chain_length = store->joined.count;
    return true;
}

void deferred_chains_free(struct deferred_chains *store)
{
    TABLE_FREE(store->chains);
    pool_free(&store->words);
    ARRAY_FREE(store->joined);
}
