#include "symbolize/types/types.h"

#include <dwarf.h>

#include "base/text.h"

enum { DEEPEST = 24, MOST_STEPS = 4096 };

void types_open(struct types *types)
{
    const void *nowhere = NULL;
    TABLE_ADD(types->list, &nowhere);
}

void types_close(struct types *types)
{
    TABLE_FREE(types->list);
    ARRAY_FREE(types->members);
}

size_t types_bytes(const struct types *types)
{
    return TABLE_BYTES(types->list) + ARRAY_BYTES(types->members);
}

static bool is_only_a_name(int tag)
{
    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

static enum type_kind kind_of(Dwarf_Die *entry)
{
    switch (dwarf_tag(entry)) {
    case DW_TAG_base_type:
        return entry_number(entry, DW_AT_encoding) == DW_ATE_float ? TYPE_FLOAT : TYPE_INTEGER;
    case DW_TAG_enumeration_type:
    case DW_TAG_ptr_to_member_type:
        return TYPE_INTEGER;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return TYPE_POINTER;
    case DW_TAG_array_type:
        return TYPE_ARRAY;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return TYPE_RECORD;
    default:
        return TYPE_VOID;
    }
}

uint32_t types_of(struct types *types, Dwarf_Die *owner)
{
    Dwarf_Die entry;
    const char *alias = NULL;
    Dwarf_Die *found = entry_link(owner, DW_AT_type, &entry);
    for (int i = 0; found && i < DEEPEST && is_only_a_name(dwarf_tag(found)); i++) {
        alias = dwarf_tag(found) == DW_TAG_typedef ? dwarf_diename(found) : alias;
        found = entry_link(found, DW_AT_type, &entry);
    }
    if (found && dwarf_hasattr(found, DW_AT_signature))
        found = entry_link(found, DW_AT_signature, &entry);
    if (!found || kind_of(found) == TYPE_VOID)
        return VOID_ID;
    const void *key = entry.addr;
    uint32_t id = TABLE_FIND(types->list, &key);
    if (id != NO_ID)
        return id;
    struct type type = {key, entry, kind_of(&entry), .alias = alias};
    if (dwarf_hasattr(&entry, DW_AT_declaration) && dwarf_diename(&entry))
        types->define(types->context, dwarf_diename(&entry), &type.entry);
    Dwarf_Word size = 0;
    dwarf_aggregate_size(&type.entry, &size);
    type.size = type.kind == TYPE_POINTER ? sizeof(uint64_t) : size <= INT64_MAX / 4 ? size : 0;
    id = TABLE_ADD(types->list, &key);
    types->list.items[id] = type;
    return id;
}

uint32_t types_inner(struct types *types, uint32_t id)
{
    struct type type = types->list.items[id];
    if (type.is_expanded || (type.kind != TYPE_POINTER && type.kind != TYPE_ARRAY))
        return type.inner;
    uint32_t inner = types_of(types, &type.entry);
    types->list.items[id].is_expanded = true;
    return types->list.items[id].inner = inner;
}

/* Before DWARF 4, bits were counted from the highest of a word. */
static void place_bits(Dwarf_Die *entry, struct member *member)
{
    uint64_t bits = entry_number(entry, DW_AT_bit_size);
    uint64_t first =
        dwarf_hasattr(entry, DW_AT_data_bit_offset)
            ? entry_number(entry, DW_AT_data_bit_offset)
            : (member->offset + member->size) * 8 - entry_number(entry, DW_AT_bit_offset) - bits;
    member->offset = first / 8;
    member->size = (first % 8 + bits + 7) / 8;
    member->is_bits = true;
}

static void add_member(struct types *types, Dwarf_Die *entry, bool overlaps)
{
    Dwarf_Attribute place;
    Dwarf_Word offset = 0;
    /* A static member has no place here, and a virtual base has one that is worked out as it runs.
     */
    if (dwarf_hasattr(entry, DW_AT_declaration) || dwarf_hasattr(entry, DW_AT_virtuality) ||
        (dwarf_attr(entry, DW_AT_data_member_location, &place) &&
         dwarf_formudata(&place, &offset) != 0))
        return;
    struct member member = {dwarf_diename(entry), types_of(types, entry), offset,
                            .is_base = dwarf_tag(entry) == DW_TAG_inheritance,
                            .overlaps = overlaps};
    member.size = types_get(types, member.type)->size;
    if (dwarf_hasattr(entry, DW_AT_bit_size))
        place_bits(entry, &member);
    ARRAY_PUSH(types->members, member);
}

/* The variants of an enum in Rust lie over each other, and over the tag that tells them apart. */
static void add_members(struct types *types, Dwarf_Die *parent, bool overlap, int depth)
{
    ENTRY_EACH_CHILD(child, parent) {
        int tag = dwarf_tag(child);
        if (tag == DW_TAG_member || tag == DW_TAG_inheritance)
            add_member(types, child, overlap);
        else if ((tag == DW_TAG_variant_part || tag == DW_TAG_variant) && depth < 2)
            add_members(types, child, true, depth + 1);
    }
}

size_t types_member_count(struct types *types, uint32_t id)
{
    struct type type = types->list.items[id];
    if (type.is_expanded || type.kind != TYPE_RECORD)
        return type.member_count;
    size_t first = types->members.count;
    add_members(types, &type.entry, dwarf_tag(&type.entry) == DW_TAG_union_type, 0);
    /* An array at the end with at most one element is the way to say that more follow. */
    struct member *last = types->members.count > first ? &ARRAY_LAST(types->members) : NULL;
    if (last && !last->overlaps && types_get(types, last->type)->kind == TYPE_ARRAY) {
        uint32_t element = types_inner(types, last->type);
        last->size = last->size <= types_get(types, element)->size ? UINT64_MAX : last->size;
    }
    type.is_expanded = true;
    type.first_member = (uint32_t)first;
    type.member_count = (uint32_t)(types->members.count - first);
    types->list.items[id] = type;
    return type.member_count;
}

struct member types_member(struct types *types, uint32_t id, size_t index)
{
    return types->members.items[types->list.items[id].first_member + index];
}

static const char *plain_name(const struct types *types, uint32_t id)
{
    Dwarf_Die entry = types_get(types, id)->entry;
    const char *name = id ? entry_text(&entry, DW_AT_name) : NULL;
    return name ? name : types_get(types, id)->alias;
}

void types_extend_path(const struct types *types, const struct member *member, char path[PATH_SIZE])
{
    const char *base = member->is_base ? plain_name(types, member->type) : NULL;
    if (base && text_ends_with(path, "::")) { /* of a chain of bases, only the last is named */
        char *last = strrchr(path, '.');
        *(last ? last : path) = '\0';
    }
    const char *dot = *path && !text_ends_with(path, "::") ? "." : "";
    if (base)
        text_append(path, PATH_SIZE, "%s%.*s::", dot, (int)strcspn(base, "<"), base);
    else if (member->name)
        text_append(path, PATH_SIZE, "%s%s", dot, member->name);
}

struct descent {
    struct types *types;
    struct fields *fields;
    size_t steps; /* bounds the search in a file whose types contain themselves */
};

static void descend(struct descent *descent, struct field field, int depth)
{
    struct types *types = descent->types;
    enum type_kind kind = types_get(types, field.type)->kind;
    if (descent->fields->count == MOST_ALTERNATIVES || depth > DEEPEST ||
        descent->steps++ > MOST_STEPS)
        return;
    if (kind == TYPE_ARRAY) {
        field.type = types_inner(types, field.type);
        field.size = field.stride = types_get(types, field.type)->size;
        field.inside %= MAX(field.size, 1);
        text_append(field.path, sizeof field.path, "[]");
        descend(descent, field, depth + 1);
    } else if (kind != TYPE_RECORD && field.inside < field.size) {
        descent->fields->list[descent->fields->count++] = field;
    }
    for (size_t i = 0; i < types_member_count(types, field.type) && kind == TYPE_RECORD; i++) {
        struct member member = types_member(types, field.type, i);
        if (field.inside < member.offset || field.inside - member.offset >= member.size)
            continue;
        struct field inner = field;
        inner.type = member.type;
        inner.offset += member.offset;
        inner.inside -= member.offset;
        inner.size = member.size;
        inner.is_bits = member.is_bits;
        inner.name = member.name ? member.name : field.name;
        types_extend_path(types, &member, inner.path);
        descend(descent, inner, depth + 1);
    }
}

void types_fields_at(struct types *types, uint32_t id, uint64_t offset, struct fields *fields)
{
    fields->count = 0;
    descend(&(struct descent){types, fields, 0},
            (struct field){id, .size = types_get(types, id)->size, .inside = offset}, 0);
}

bool types_are_alike(const struct types *types, uint32_t one, uint32_t other)
{
    const char *name = one == other ? NULL : plain_name(types, one);
    const char *other_name = name ? plain_name(types, other) : NULL;
    return one == other || (other_name && text_equal(name, other_name) &&
                            types_get(types, one)->size == types_get(types, other)->size);
}

static void add_scopes(Dwarf_Die *entry, char *text, size_t size)
{
    Dwarf_Die unit;
    Dwarf_Die declaration;
    int language = dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0;
    if (language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
        language == DW_LANG_C11)
        return;
    Dwarf_Die *scopes = NULL;
    Dwarf_Die *declared = entry_link(entry, DW_AT_specification, &declaration);
    for (int i = dwarf_getscopes_die(declared ? declared : entry, &scopes) - 2; i > 0; i--) {
        const char *name = dwarf_diename(&scopes[i]);
        if (name && dwarf_tag(&scopes[i]) != DW_TAG_subprogram)
            text_append(text, size, "%s::", name);
    }
    free(scopes);
}

void types_name(struct types *types, uint32_t id, char *text, size_t size)
{
    char suffix[3 * DEEPEST] = "";
    for (int i = 0;
         i < DEEPEST && !plain_name(types, id) &&
         (types_get(types, id)->kind == TYPE_POINTER || types_get(types, id)->kind == TYPE_ARRAY);
         i++) {
        char outer[sizeof suffix];
        text_copy(outer, sizeof outer, suffix);
        text_format(suffix, sizeof suffix, "%s%s",
                    types_get(types, id)->kind == TYPE_ARRAY ? "[]" : "*", outer);
        id = types_inner(types, id);
    }
    Dwarf_Die entry = types_get(types, id)->entry;
    int tag = id ? dwarf_tag(&entry) : 0;
    const char *name = id ? plain_name(types, id) : "void";
    bool is_alias = id && name && !entry_text(&entry, DW_AT_name);
    text_copy(text, size,
              is_alias                         ? ""
              : tag == DW_TAG_structure_type   ? "struct "
              : tag == DW_TAG_class_type       ? "class "
              : tag == DW_TAG_union_type       ? "union "
              : tag == DW_TAG_enumeration_type ? "enum "
                                               : "");
    if (types_get(types, id)->kind == TYPE_RECORD)
        add_scopes(&entry, text, size);
    text_append(text, size, "%s%s%s", name ? name : "{...}", *suffix == '*' ? " " : "", suffix);
}
