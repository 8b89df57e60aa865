#include "base/pool.h"

static uint32_t find(const struct pool *pool, uint32_t hash, uint64_t tag, const void *data,
                     size_t size)
{
    uint32_t cursor = hash;
    uint32_t id;
    while ((id = index_next(&pool->index, hash, &cursor)) != NO_ID) {
        const struct pool_entry *entry = &pool->entries.items[id];
        if (entry->tag == tag && entry->size == size &&
            (!size || memcmp(entry->data, data, size) == 0))
            break;
    }
    return id;
}

uint32_t pool_find(const struct pool *pool, uint64_t tag, const void *data, size_t size)
{
    return find(pool, hash_bytes(data, size, tag), tag, data, size);
}

uint32_t pool_find_string(const struct pool *pool, const char *text)
{
    size_t size = strlen(text) + 1;
    return pool_find(pool, 0, text, size);
}

uint32_t pool_intern(struct pool *pool, uint64_t tag, const void *data, size_t size)
{
    uint32_t hash = hash_bytes(data, size, tag);
    uint32_t id = find(pool, hash, tag, data, size);
    if (id != NO_ID)
        return id;
    void *copy = arena_allocate(&pool->arena, size);
    array_copy(copy, data, size);
    if (pool->free_ids.count) {
        id = pool->free_ids.items[--pool->free_ids.count];
        pool->entries.items[id] = (struct pool_entry){copy, size, tag};
    } else {
        id = (uint32_t)pool->entries.count;
        ARRAY_PUSH(pool->entries, (struct pool_entry){copy, size, tag});
    }
    index_insert(&pool->index, hash, id);
    return id;
}

uint32_t pool_intern_string(struct pool *pool, const char *text)
{
    return pool_intern(pool, 0, text, strlen(text) + 1);
}

void pool_sweep(struct pool *pool, const bool *kept)
{
    struct arena old = pool->arena;
    pool->arena = (struct arena){0};
    pool->free_ids.count = 0;
    index_free(&pool->index);
    for (uint32_t id = (uint32_t)pool->entries.count; id-- > 0;) {
        struct pool_entry *entry = &pool->entries.items[id];
        if (!kept[id]) {
            *entry = (struct pool_entry){0};
            ARRAY_PUSH(pool->free_ids, id);
            continue;
        }
        void *copy = arena_allocate(&pool->arena, entry->size);
        array_copy(copy, entry->data, entry->size);
        entry->data = copy;
        index_insert(&pool->index, hash_bytes(copy, entry->size, entry->tag), id);
    }
    arena_free(&old);
}

size_t pool_bytes(const struct pool *pool)
{
    return ARRAY_BYTES(pool->entries) - pool->free_ids.count * sizeof(struct pool_entry) +
           index_bytes(&pool->index) + pool->arena.bytes;
}

void pool_free(struct pool *pool)
{
    ARRAY_FREE(pool->entries);
    ARRAY_FREE(pool->free_ids);
    index_free(&pool->index);
    arena_free(&pool->arena);
}
