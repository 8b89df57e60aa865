#include "runtime/v8/heap.h"

#include <limits.h>

enum { FIRST_OTHER_TYPE = 128, FORM_MASK = 7, ONE_BYTE = 8, UNCACHED = 16 };
enum { SEQUENTIAL = 0, CONCATENATED = 1, EXTERNAL = 2, SLICED = 3, THIN = 5 };
enum { STRING_LENGTH = 12, STRING_FIRST = 16, STRING_SECOND = 24 };

/* In an object that has been moved, its new address has taken the place of its map. */
uint16_t v8_type_of(const struct v8_heap *heap, uint64_t object)
{
    uint64_t map = v8_is_object(object) ? v8_word(heap, object, 0) : 0;
    if (!v8_is_object(map) || !v8_is_object(v8_word(heap, map, 0)))
        return V8_NO_TYPE;
    return (uint16_t)v8_word(heap, map, V8_MAP_TYPE);
}

uint64_t v8_element(const struct v8_heap *heap, uint64_t array, uint64_t index)
{
    enum { WEAK = 2 };
    return index < v8_length(heap, array)
               ? v8_word(heap, array, V8_ARRAY_START + index * sizeof(uint64_t)) & ~(uint64_t)WEAK
               : 0;
}

struct v8_bytes v8_copy(const struct v8_heap *heap, uint64_t address, size_t size)
{
    enum { LARGEST_COPY = 1024 * 1024 };
    if (!size || size > LARGEST_COPY)
        return (struct v8_bytes){0};
    uint8_t *copy = memory_resize(NULL, size, 1);
    return (struct v8_bytes){copy, process_read(heap->memory, address, copy, size) ? size : 0};
}

struct v8_bytes v8_copy_array(const struct v8_heap *heap, uint64_t array)
{
    uint16_t type = v8_type_of(heap, array);
    bool is_array = type == heap->facts.bytes_type || type == heap->facts.trusted_bytes_type;
    return v8_copy(heap, array - V8_TAG + V8_ARRAY_START, is_array ? v8_length(heap, array) : 0);
}

void v8_bytes_free(struct v8_bytes *bytes)
{
    free((void *)bytes->data);
}

static uint32_t string_length(const struct v8_heap *heap, uint64_t string)
{
    return (uint32_t)v8_word(heap, string, STRING_LENGTH);
}

/* Some know only their embedder's resource, which has the address and then the length. */
static uint64_t external_characters(const struct v8_heap *heap, uint64_t string, uint16_t type)
{
    enum { RESOURCE_WORDS = 6 };
    if (!(type & UNCACHED))
        return v8_word(heap, string, STRING_SECOND);
    uint64_t words[RESOURCE_WORDS];
    process_read(heap->memory, v8_word(heap, string, STRING_FIRST), words, sizeof words);
    for (size_t i = 2; i < RESOURCE_WORDS; i++)
        if (words[i] == string_length(heap, string))
            return words[i - 1];
    return 0;
}

/* Where a string has been moved away, any data may seem to have a map. A real one has the map of
 * maps, which is its own. */
static bool has_real_map(const struct v8_heap *heap, uint64_t string)
{
    uint64_t map_of_maps = v8_word(heap, v8_word(heap, string, 0), 0);
    return v8_is_object(map_of_maps) && v8_word(heap, map_of_maps, 0) == map_of_maps;
}

bool v8_flat_text(const struct v8_heap *heap, uint64_t string, struct v8_text *text)
{
    enum { MOST_STEPS = 4 };
    uint64_t skipped = 0;
    for (int step = 0; step < MOST_STEPS; step++) {
        uint16_t type = v8_type_of(heap, string);
        unsigned form = type & FORM_MASK;
        if (type >= FIRST_OTHER_TYPE || !has_real_map(heap, string) ||
            (form == CONCATENATED && string_length(heap, v8_word(heap, string, STRING_SECOND))))
            return false;
        if (!step)
            text->length = string_length(heap, string);
        if (form == SEQUENTIAL || form == EXTERNAL) {
            text->width = type & ONE_BYTE ? 1 : 2;
            text->address =
                skipped * text->width + (form == EXTERNAL ? external_characters(heap, string, type)
                                                          : string - V8_TAG + STRING_FIRST);
            return true;
        }
        if (form == SLICED)
            skipped += (uint32_t)v8_integer(heap, string, STRING_SECOND);
        string = v8_word(heap, string, STRING_FIRST);
    }
    return false;
}

static bool read_units(const struct v8_heap *heap, struct v8_text text, uint16_t *units)
{
    bool is_read =
        process_read(heap->memory, text.address, units, (size_t)text.length * text.width);
    for (size_t i = text.length; text.width == 1 && i-- > 0;)
        units[i] = ((const uint8_t *)units)[i];
    return is_read;
}

bool v8_read_string(const struct v8_heap *heap, uint64_t string, char *text, size_t room)
{
    enum { MOST_PARTS = 256 };
    uint16_t units[PATH_MAX];
    uint64_t pending[MOST_PARTS + 1] = {string};
    size_t count = 0;
    *text = '\0';
    if (!string || v8_type_of(heap, string) == heap->facts.oddball_type)
        return true;
    for (size_t depth = 1, parts = 0; depth && parts < MOST_PARTS; parts++) {
        struct v8_text flat;
        uint64_t part = pending[--depth];
        uint16_t type = v8_type_of(heap, part);
        if (v8_flat_text(heap, part, &flat)) {
            flat.length = (uint32_t)MIN(flat.length, COUNT_OF(units) - count);
            if (!read_units(heap, flat, units + count))
                return false;
            count += flat.length;
        } else if (type < FIRST_OTHER_TYPE && (type & FORM_MASK) == CONCATENATED) {
            pending[depth++] = v8_word(heap, part, STRING_SECOND);
            pending[depth++] = v8_word(heap, part, STRING_FIRST);
        } else {
            return false;
        }
    }
    v8_to_utf8(units, count, text, room);
    return true;
}
