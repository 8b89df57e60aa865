#include "runtime/python/objects.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { WORD = 8, MOST_MEMBERS = 64 };

enum {
    OBJECT_TYPE = 8,
    OBJECT_BYTES = 16,
    TEXT_LENGTH = 16,
    TYPE_NAME = 24,
    TYPE_INSTANCE_BYTES = 32,
    TYPE_FLAGS = 168,
    TYPE_DICT_OFFSET = 288,
    DICT_SIZE = 16,
    DICT_KEYS = 32,
    DICT_VALUES = 40,
};

enum { HAS_INLINE_VALUES = 1 << 2, HAS_MANAGED_DICT = 1 << 4 };

/* Pointers to objects, at equal distances. */
struct row {
    uint64_t first, count, stride;
};

static bool may_be_object(uint64_t address)
{
    return address > UINT16_MAX && address % WORD == 0;
}

struct python_type_name python_type_of(const struct python_heap *heap, uint64_t object)
{
    struct python_type_name name = {""};
    uint64_t type = may_be_object(object) ? python_word(heap, object, OBJECT_TYPE) : 0;
    if (!may_be_object(type) || !process_string(heap->memory, python_word(heap, type, TYPE_NAME),
                                                name.text, sizeof name.text))
        name.text[0] = '\0';
    return name;
}

bool python_is_a(const struct python_heap *heap, uint64_t object, const char *type)
{
    return text_equal(python_type_of(heap, object).text, type);
}

uint64_t python_dict_size(const struct python_heap *heap, uint64_t dict)
{
    return python_word(heap, dict, DICT_SIZE);
}

/* The entries follow an index. Each value follows its key, and some keys their hash. */
static struct row values_in_entries(const struct python_heap *heap, uint64_t dict)
{
    uint64_t keys = python_word(heap, dict, DICT_KEYS);
    uint64_t head[5];
    process_read(heap->memory, keys, head, sizeof head);
    if (heap->layout.minor <= 10) {
        uint64_t slots = head[1];
        uint64_t width = slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4;
        return (struct row){keys + 40 + slots * width + 16, head[4], 24};
    }
    uint64_t index_bytes = 1ULL << (head[1] >> 8) % 64;
    uint64_t stride = (uint8_t)(head[1] >> 16) ? 16 : 24;
    return (struct row){keys + 32 + index_bytes + stride - WORD, head[3], stride};
}

static bool is_text(const struct python_heap *heap, uint64_t object, const char *text)
{
    char own[32];
    size_t length = strlen(text);
    return object && length <= sizeof own && python_word(heap, object, TEXT_LENGTH) == length &&
           process_read(heap->memory, object + heap->layout.text_ascii, own, length) &&
           memcmp(own, text, length) == 0;
}

uint64_t python_dict_find(const struct python_heap *heap, uint64_t dict, const char *key,
                          uint64_t most)
{
    struct row values = values_in_entries(heap, dict);
    for (uint64_t i = 0; i < MIN(values.count, most); i++) {
        uint64_t value = values.first + i * values.stride;
        if (is_text(heap, process_word(heap->memory, value - WORD), key))
            return process_word(heap->memory, value);
    }
    return 0;
}

/* Those of an instance that shares its keys with others. */
static struct row shared_values(const struct python_heap *heap, uint64_t values)
{
    return heap->layout.minor >= 13
               ? (struct row){values + WORD, process_number(heap->memory, values, 1), WORD}
               : (struct row){values, process_number(heap->memory, values - 2, 1), WORD};
}

static struct row values_of_dict(const struct python_heap *heap, uint64_t dict)
{
    uint64_t values = python_word(heap, dict, DICT_VALUES);
    return !values                    ? values_in_entries(heap, dict)
           : heap->layout.minor <= 10 ? (struct row){values, python_dict_size(heap, dict), WORD}
                                      : shared_values(heap, values);
}

/* From 3.11 on, an instance's dict is made only when it is asked for, and lies before it. */
static struct row attributes_of(const struct python_heap *heap, uint64_t object, uint64_t type)
{
    unsigned minor = heap->layout.minor;
    uint64_t flags = python_word(heap, type, TYPE_FLAGS);
    if (minor <= 10 || !(flags & HAS_MANAGED_DICT)) {
        int64_t offset = (int64_t)python_word(heap, type, TYPE_DICT_OFFSET);
        return offset > 0
                   ? values_of_dict(heap, process_word(heap->memory, object + (uint64_t)offset))
                   : (struct row){0};
    }
    bool has_lock = heap->layout.object_type == OBJECT_TYPE;
    uint64_t dict = process_word(heap->memory, object - (has_lock ? 24 : 8));
    if (minor == 12 && dict & 1)
        return shared_values(heap, dict + 1);
    if (dict)
        return values_of_dict(heap, dict);
    if (minor == 11)
        return shared_values(heap, process_word(heap->memory, object - 32));
    return minor >= 13 && flags & HAS_INLINE_VALUES
               ? shared_values(heap, object + python_word(heap, type, TYPE_INSTANCE_BYTES))
               : (struct row){0};
}

static uint64_t find_in_row(const struct python_heap *heap, struct row row, const char *type_end)
{
    for (uint64_t i = 0; i < MIN(row.count, MOST_MEMBERS); i++) {
        uint64_t member = process_word(heap->memory, row.first + i * row.stride);
        if (text_ends_with(python_type_of(heap, member).text, type_end))
            return member;
    }
    return 0;
}

uint64_t python_member(const struct python_heap *heap, uint64_t object, const char *type_end)
{
    if (!may_be_object(object))
        return 0;
    uint64_t type = python_word(heap, object, OBJECT_TYPE);
    uint64_t member = find_in_row(heap, attributes_of(heap, object, type), type_end);
    if (member)
        return member;
    /* A class with slots, or one that is written in C, has them in the instance itself. */
    uint64_t first = python_field(heap, object, OBJECT_BYTES);
    uint64_t end = object + python_word(heap, type, TYPE_INSTANCE_BYTES);
    return find_in_row(heap, (struct row){first, end > first ? (end - first) / WORD : 0, WORD},
                       type_end);
}
