#include "base/pool.h"

uint32_t pool_find(const struct pool *pool, uint32_t hash, uint64_t tag, const void *data,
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

uint32_t pool_find_string(const struct pool *pool, const char *text)
{
    size_t size = strlen(text) + 1;
    return pool_find(pool, hash_bytes(text, size, 0), 0, text, size);
}

uint32_t pool_intern(struct pool *pool, uint64_t tag, const void *data, size_t size)
{
    uint32_t hash = hash_bytes(data, size, tag);
    uint32_t id = pool_find(pool, hash, tag, data, size);
    if (id != NO_ID)
        return id;
    void *copy = arena_allocate(&pool->arena, size);
    array_copy(copy, data, size);
    id = (uint32_t)pool->entries.count;
    ARRAY_PUSH(pool->entries, (struct pool_entry){copy, size, tag});
    index_insert(&pool->index, hash, id);
    return id;
}

uint32_t pool_intern_string(struct pool *pool, const char *text)
{
    return pool_intern(pool, 0, text, strlen(text) + 1);
}

size_t pool_bytes(const struct pool *pool)
{
    return ARRAY_BYTES(pool->entries) + index_bytes(&pool->index) + pool->arena.bytes;
}

void pool_free(struct pool *pool)
{
    ARRAY_FREE(pool->entries);
    index_free(&pool->index);
    arena_free(&pool->arena);
}
