/* The members of a record, from first to last, as plain values. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"

struct layout_field {
    uint64_t offset, size;   /* the size is 0 for an array that has no end */
    const char *path, *type; /* the path of a union that has no name is empty */
};

/* The members of its members are in their places. An array or a union is one field. */
struct type_layout {
    const char *name;
    uint64_t size;
    ARRAY(struct layout_field) fields;
    struct arena texts;
};

struct types;

struct type_layout *type_layout_create(struct types *types, uint32_t id, const char *name);
void type_layout_destroy(struct type_layout *layout);
bool type_layouts_are_equal(const struct type_layout *one, const struct type_layout *other);
