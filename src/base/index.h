/* The open-addressed index under table.h and pool.h: it maps hashes to ids, and leaves comparing
 * whole keys to them. A zeroed index is empty. One thread at a time. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define NO_ID UINT32_MAX

struct index_slot {
    uint32_t hash;
    uint32_t id_plus_one; /* 0 marks a free slot */
};

struct index {
    struct index_slot *slots;
    uint32_t capacity; /* a power of two, or 0 */
    uint32_t count;
};

void index_insert(struct index *index, uint32_t hash, uint32_t id);
void index_copy(struct index *to, const struct index *from);
void index_clear(struct index *index);
void index_free(struct index *index);

/* The next id with this hash, or NO_ID. `*cursor` starts as the hash. */
static inline uint32_t index_next(const struct index *index, uint32_t hash, uint32_t *cursor)
{
    while (index->capacity) {
        struct index_slot slot = index->slots[(*cursor)++ & (index->capacity - 1)];
        if (slot.hash == hash || !slot.id_plus_one)
            return slot.id_plus_one - 1;
    }
    return NO_ID;
}

static inline void index_prefetch(const struct index *index, uint32_t hash)
{
    if (index->capacity)
        __builtin_prefetch(&index->slots[hash & (index->capacity - 1)]);
}

/* The likely id, by its hash alone: good for prefetching and nothing else. */
static inline uint32_t index_guess(const struct index *index, uint32_t hash)
{
    uint32_t cursor = hash;
    return index_next(index, hash, &cursor);
}

static inline size_t index_bytes(const struct index *index)
{
    return index->capacity * sizeof *index->slots;
}

static inline uint64_t hash_mix(uint64_t left, uint64_t right)
{
    __uint128_t product = (__uint128_t)(left ^ 0x9e3779b97f4a7c15) * (right ^ 0xd6e8feb86659fd93);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint32_t hash_bytes(const void *data, size_t size, uint64_t seed)
{
    const unsigned char *bytes = data;
    uint64_t words[2];
    uint64_t hash = seed + size;
    /* The products do not depend on each other, so a long stack hashes at the multiplier's pace. */
    for (; size >= sizeof words; size -= sizeof words, bytes += sizeof words) {
        memcpy(words, bytes, sizeof words);
        hash = (hash << 7 | hash >> 57) + hash_mix(words[0] + size, words[1]);
    }
    words[0] = words[1] = 0;
    if (size == sizeof words[0])
        memcpy(words, bytes, sizeof words[0]);
    else if (size)
        memcpy(words, bytes, size);
    return (uint32_t)hash_mix(hash + words[1], hash_mix(words[0], hash));
}
