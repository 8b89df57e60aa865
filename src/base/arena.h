/* Memory that never moves and is freed all at once. A zeroed arena is empty. One thread. */
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *newest;
    size_t used;  /* of the newest block */
    size_t bytes; /* of all blocks */
};

/* Aligned to 8 bytes, and not zeroed. */
void *arena_allocate(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *data, size_t size)
    __attribute__((returns_nonnull));
char *arena_copy_string(struct arena *arena, const char *text) __attribute__((returns_nonnull));
void arena_free(struct arena *arena);
