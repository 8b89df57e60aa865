/* Reads the objects of a V8 process as it runs. They may have moved or died, so nothing that is
 * read is trusted. Objects go by their tagged pointers. The pipeline's thread. */
#pragma once

#include "runtime/v8/layout.h"

struct v8_heap {
    struct process_memory *memory;
    struct v8_layout layout;
    struct v8_facts facts;
};

/* Characters that lie in one piece. */
struct v8_text {
    uint64_t address;
    uint32_t length, width; /* in characters; and of one, 1 or 2 */
};

enum { V8_NO_TYPE = UINT16_MAX, V8_ARRAY_START = 16 };

static inline uint64_t v8_word(const struct v8_heap *heap, uint64_t object, uint64_t offset)
{
    return process_word(heap->memory, object - V8_TAG + offset);
}

static inline int32_t v8_integer(const struct v8_heap *heap, uint64_t object, uint64_t offset)
{
    return (int32_t)(v8_word(heap, object, offset) >> 32);
}

static inline uint32_t v8_length(const struct v8_heap *heap, uint64_t array)
{
    return (uint32_t)v8_integer(heap, array, 8);
}

/* V8_NO_TYPE if it is no object. */
uint16_t v8_type_of(const struct v8_heap *heap, uint64_t object);
/* Of an array of words, weak or not; 0 beyond its end. */
uint64_t v8_element(const struct v8_heap *heap, uint64_t array, uint64_t index);

/* These give none if they cannot be read, or are too many. v8_bytes_free() frees them. */
struct v8_bytes v8_copy(const struct v8_heap *heap, uint64_t address, size_t size);
struct v8_bytes v8_copy_array(const struct v8_heap *heap, uint64_t array);
void v8_bytes_free(struct v8_bytes *bytes);

/* False if it is no string, or one that is still in parts. */
bool v8_flat_text(const struct v8_heap *heap, uint64_t string, struct v8_text *text);
/* As UTF-8, as far as it fits. It is empty for `undefined` and for 0, and false for anything else
 * that is no string. */
bool v8_read_string(const struct v8_heap *heap, uint64_t string, char *text, size_t room);
