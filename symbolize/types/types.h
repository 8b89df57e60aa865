/* A program's types, read from its DWARF as they are needed. A type is known by its id, without its
 * typedefs and qualifiers. One thread at a time. */
#pragma once

#include "base/pool.h"
#include "base/table.h"
#include "symbolize/dwarf/entries.h"

enum type_kind { TYPE_VOID, TYPE_INTEGER, TYPE_FLOAT, TYPE_POINTER, TYPE_ARRAY, TYPE_RECORD };
enum { VOID_ID, MOST_ALTERNATIVES = 8, PATH_SIZE = 160 };

struct type {
    const void *key; /* where its entry lies */
    Dwarf_Die entry;
    enum type_kind kind;
    uint64_t size;     /* 0 if it is not known */
    const char *alias; /* of a typedef */
    bool is_expanded;  /* the next three are known */
    uint32_t inner;    /* that a pointer or an array is of */
    uint32_t first_member, member_count;
};

struct member {
    const char *name; /* NULL if it has none */
    uint32_t type;
    uint64_t offset, size; /* the size of an open array is UINT64_MAX */
    bool is_base, is_bits;
    bool overlaps; /* others, as in a union */
};

/* Stays where it is once open. */
struct types {
    TABLE(struct type) list;
    ARRAY(struct member) members;
    /* Finds the definition of a record that a unit only declares. */
    bool (*define)(void *context, const char *name, Dwarf_Die *definition);
    void *context;
};

/* A scalar within a type. */
struct field {
    uint32_t type;
    uint64_t offset, size; /* the first as if each index were 0 */
    uint64_t inside;       /* how far into it the place that was asked for lies */
    uint64_t stride;       /* of the innermost array around it; or 0 */
    bool is_bits;
    const char *name;     /* of the innermost member; or NULL */
    char path[PATH_SIZE]; /* as "outer.items[].count" */
};

/* Several, where they share their place. */
struct fields {
    struct field list[MOST_ALTERNATIVES];
    size_t count;
};

void types_open(struct types *types);
void types_close(struct types *types);
size_t types_bytes(const struct types *types);

/* Of a variable or a member, or what a function returns. */
uint32_t types_of(struct types *types, Dwarf_Die *owner);
uint32_t types_inner(struct types *types, uint32_t id);
/* A copy, as later calls move them. */
struct member types_member(struct types *types, uint32_t id, size_t index);
size_t types_member_count(struct types *types, uint32_t id);
void types_fields_at(struct types *types, uint32_t id, uint64_t offset, struct fields *fields);
/* Appends to a path, as a struct field has it. */
void types_extend_path(const struct types *types, const struct member *member,
                       char path[PATH_SIZE]);
/* Each unit has its own copy of a type. */
bool types_are_alike(const struct types *types, uint32_t one, uint32_t other);
/* As C would write it. */
void types_name(struct types *types, uint32_t id, char *text, size_t size);

static inline const struct type *types_get(const struct types *types, uint32_t id)
{
    return &types->list.items[id];
}
