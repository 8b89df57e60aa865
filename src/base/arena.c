#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { SMALLEST_BLOCK = 1024, LARGEST_BLOCK = 256 * 1024 };

struct arena_block {
    struct arena_block *older;
    size_t size;
    char data[];
};

void *arena_allocate(struct arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (!arena->newest || size > arena->newest->size - arena->used) {
        size_t room = MAX(size, MIN(SMALLEST_BLOCK + arena->bytes / 4, LARGEST_BLOCK));
        struct arena_block *block = memory_resize(NULL, 1, sizeof *block + room);
        block->older = arena->newest;
        block->size = room;
        arena->newest = block;
        arena->used = 0;
        arena->bytes += room;
    }
    arena->used += size;
    return arena->newest->data + arena->used - size;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    return memcpy(arena_allocate(arena, size), data, size);
}

char *arena_copy_string(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1);
}

void arena_free(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    *arena = (struct arena){0};
}
