/* A growing string of bytes, for the binary formats that we write. A zeroed one is empty. */
#pragma once

#include <stdint.h>

#include "base/array.h"

struct bytes {
    ARRAY(char) data;
};

static inline void bytes_add(struct bytes *bytes, const void *data, size_t size)
{
    ARRAY_APPEND(bytes->data, (const char *)data, size);
}

static inline void bytes_add_u32(struct bytes *bytes, size_t number)
{
    bytes_add(bytes, &(uint32_t){(uint32_t)number}, sizeof(uint32_t));
}

static inline void bytes_add_u64(struct bytes *bytes, uint64_t number)
{
    bytes_add(bytes, &number, sizeof number);
}

/* In groups of seven bits, the lowest first. */
static inline void bytes_add_varint(struct bytes *bytes, uint64_t number)
{
    for (; number > 127; number >>= 7)
        ARRAY_PUSH(bytes->data, (char)(number | 128));
    ARRAY_PUSH(bytes->data, (char)number);
}

/* The size of a text with at least one zero after it, to a multiple of 8. */
static inline size_t padded_size(const char *text)
{
    return (strlen(text) + 8) & ~(size_t)7;
}

static inline void bytes_add_padded(struct bytes *bytes, const char *text)
{
    size_t end = bytes->data.count + padded_size(text);
    bytes_add(bytes, text, strlen(text));
    ARRAY_EXTEND(bytes->data, end);
}

static inline void bytes_free(struct bytes *bytes)
{
    ARRAY_FREE(bytes->data);
}
