/* Reads CPython's objects from a running process. Nothing in them is trusted, and each call's work
 * is bounded. An address of 0 is no object. The pipeline's thread. */
#pragma once

#include "runtime/process_memory.h"
#include "runtime/python/layout.h"

struct python_heap {
    struct process_memory *memory;
    struct python_layout layout;
};

struct python_type_name {
    char text[48];
};

/* The address of a field, given where it is in a build that has the interpreter's lock. */
static inline uint64_t python_field(const struct python_heap *heap, uint64_t object,
                                    uint64_t offset)
{
    return object + offset + heap->layout.object_type - sizeof(uint64_t);
}

static inline uint64_t python_word(const struct python_heap *heap, uint64_t object, uint64_t offset)
{
    return process_word(heap->memory, python_field(heap, object, offset));
}

/* Empty if it is no object. */
struct python_type_name python_type_of(const struct python_heap *heap, uint64_t object);
bool python_is_a(const struct python_heap *heap, uint64_t object, const char *type);

uint64_t python_dict_size(const struct python_heap *heap, uint64_t dict);
/* Among its first `most` entries. The dict is no instance's. */
uint64_t python_dict_find(const struct python_heap *heap, uint64_t dict, const char *key,
                          uint64_t most);
/* The first of an instance's attributes whose type's name ends so. */
uint64_t python_member(const struct python_heap *heap, uint64_t object, const char *type_end);
