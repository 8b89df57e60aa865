#include "base/index.h"

#include <stdlib.h>

#include "base/memory.h"

static void place(struct index *index, struct index_slot slot)
{
    uint32_t mask = index->capacity - 1;
    uint32_t position = slot.hash & mask;
    while (index->slots[position].id_plus_one)
        position = (position + 1) & mask;
    index->slots[position] = slot;
}

static void grow(struct index *index)
{
    struct index old = *index;
    if (old.capacity > UINT32_MAX / 2)
        memory_exhausted();
    index->capacity = old.capacity ? old.capacity * 2 : 16;
    index->slots = memory_zeroed(index->capacity, sizeof *index->slots);
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.slots[i].id_plus_one)
            place(index, old.slots[i]);
    free(old.slots);
}

void index_insert(struct index *index, uint32_t hash, uint32_t id)
{
    if (index->count >= index->capacity / 8 * 5)
        grow(index);
    place(index, (struct index_slot){hash, id + 1});
    index->count++;
}

void index_copy(struct index *to, const struct index *from)
{
    *to = *from;
    if (from->capacity)
        to->slots = memcpy(memory_resize(NULL, from->capacity, sizeof *from->slots), from->slots,
                           index_bytes(from));
}

void index_clear(struct index *index)
{
    if (index->capacity)
        memset(index->slots, 0, index_bytes(index));
    index->count = 0;
}

void index_free(struct index *index)
{
    free(index->slots);
    *index = (struct index){0};
}
