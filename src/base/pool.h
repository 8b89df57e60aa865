/* Interns byte strings (names, stacks) under dense ids. The bytes move only in
 * pool_sweep().
 *
 * The tag is part of the key: equal bytes under two tags are two entries. A zeroed pool is empty.
 * One thread at a time. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/index.h"

struct pool_entry {
    const void *data;
    size_t size;
    uint64_t tag;
};

struct pool {
    ARRAY(struct pool_entry) entries;
    struct index index;
    struct arena arena;
    ARRAY(uint32_t) free_ids;
};

uint32_t pool_find(const struct pool *pool, uint64_t tag, const void *data, size_t size);
uint32_t pool_find_string(const struct pool *pool, const char *text);
uint32_t pool_intern(struct pool *pool, uint64_t tag, const void *data, size_t size);
uint32_t pool_intern_string(struct pool *pool, const char *text);
/* Frees the entries that are not `kept`, and gives their ids to later ones. The others keep theirs.
 */
void pool_sweep(struct pool *pool, const bool *kept);
size_t pool_bytes(const struct pool *pool);
void pool_free(struct pool *pool);

static inline const char *pool_string(const struct pool *pool, uint32_t id)
{
    return pool->entries.items[id].data;
}
