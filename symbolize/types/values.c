#include "symbolize/types/values.h"

#include <dwarf.h>

/* No program has data below it, so a smaller constant is only a number. Added to a register, it is
 * a field's offset unless a program at a fixed address could have an array there. */
enum { LOWEST_ADDRESS = 1024, LOWEST_FIXED_ADDRESS = 0x400000 };

static bool points(struct value value)
{
    return value.kind >= VALUE_ADDRESS;
}

struct value value_add(struct value one, struct value other)
{
    /* A large constant is as likely to be a number. */
    if (one.kind > VALUE_ADDRESS && other.kind > VALUE_ADDRESS)
        return (struct value){VALUE_CONFLICT, .varies = true};
    struct value sum = other.kind > one.kind ? other : one;
    sum.varies = true;
    return sum;
}

struct value value_of_sum(const struct state *state, struct sum sum)
{
    uint64_t lowest = sum.base == NO_REGISTER ? LOWEST_ADDRESS : LOWEST_FIXED_ADDRESS;
    bool is_address = (uint64_t)sum.constant + lowest >= 2 * lowest;
    struct value value = sum.base == NO_REGISTER ? (struct value){0} : state->registers[sum.base];
    if (sum.index != NO_REGISTER)
        value = value_add(value, sum.is_scaled ? (struct value){0} : state->registers[sum.index]);
    if (!points(value) && is_address)
        value = (struct value){VALUE_ADDRESS,
                               .varies = sum.base != NO_REGISTER || sum.index != NO_REGISTER};
    value.offset = (int64_t)((uint64_t)value.offset + (uint64_t)sum.constant);
    return value;
}

static struct place troubled(enum trouble trouble)
{
    return (struct place){.trouble = trouble};
}

static struct place without_arrays(struct types *types, struct place place)
{
    for (int depth = 0; depth < 16 && types_get(types, place.type)->kind == TYPE_ARRAY; depth++) {
        place.type = types_inner(types, place.type);
        place.offset %= MAX(types_get(types, place.type)->size, 1);
        place.is_direct = false;
    }
    return place;
}

/* Compilers count from just before an array, as for a[i - 1], which is then in its neighbour. So an
 * index is believed only within an array, and not in its last element. */
static bool takes_index(struct types *types, uint32_t type, uint64_t offset)
{
    struct fields fields;
    types_fields_at(types, type, offset, &fields);
    uint64_t stride = fields.count ? fields.list[0].stride : 0;
    bool is_first = stride && fields.list[0].offset + fields.list[0].inside == offset;
    return stride && (is_first || offset + stride < types_get(types, type)->size);
}

static struct place place_in_variable(struct types *types, struct value value, struct place place,
                                      enum trouble otherwise)
{
    place.is_direct = true;
    return value.varies && !takes_index(types, place.type, place.offset)
               ? troubled(otherwise)
               : without_arrays(types, place);
}

static struct place place_in_global(const struct viewpoint *viewpoint, struct value value)
{
    struct types *types = &viewpoint->program->types;
    const struct global *found = program_global(viewpoint->program, (uint64_t)value.offset);
    if (!found)
        return troubled(TROUBLE_NO_GLOBAL);
    struct global global = *found;
    struct place place = {.type = types_of(types, &global.entry),
                          .offset = (uint64_t)value.offset - global.address,
                          .name = entry_text(&global.entry, DW_AT_name)};
    return place_in_variable(types, value, place, TROUBLE_NO_GLOBAL);
}

/* The innermost scope comes last. */
static struct place place_in_frame(const struct viewpoint *viewpoint, struct value value)
{
    for (size_t i = viewpoint->variables->residents.count; i-- > 0;) {
        const struct resident *resident = &viewpoint->variables->residents.items[i];
        if (viewpoint->address < resident->start || viewpoint->address >= resident->end)
            continue;
        struct value base = resident->base == CFA_REGISTER
                                ? (struct value){.kind = VALUE_FRAME}
                                : viewpoint->state->registers[resident->base];
        uint64_t inside =
            (uint64_t)value.offset - (uint64_t)base.offset - (uint64_t)resident->offset;
        if (base.kind == VALUE_FRAME && inside < resident->size)
            return place_in_variable(&viewpoint->program->types, value,
                                     (struct place){.type = resident->type,
                                                    .offset = resident->first + inside,
                                                    .name = resident->name},
                                     TROUBLE_STACK);
    }
    return troubled(TROUBLE_STACK);
}

static bool lies_before_array(struct types *types, uint32_t type, uint64_t offset)
{
    struct fields here;
    struct fields next;
    types_fields_at(types, type, offset, &here);
    if (here.count && here.list[0].stride)
        return false;
    for (uint64_t ahead = 1; ahead <= sizeof(uint64_t); ahead *= 2) {
        types_fields_at(types, type, offset + ahead, &next);
        if (next.count && next.list[0].stride == ahead && next.list[0].offset == offset + ahead)
            return true;
    }
    return false;
}

/* Beyond a record lies the next of an array, or the rest of something that it is cast to. Only a
 * pointer that moves shows which. */
static struct place place_in_pointee(struct types *types, struct value value)
{
    struct fields fields = {.count = 0};
    struct place place = {.type = value.type, .offset = (uint64_t)value.offset, .name = value.name};
    struct type type = *types_get(types, value.type);
    if (!type.size)
        return type.kind == TYPE_ARRAY && value.offset >= 0 ? without_arrays(types, place)
                                                            : troubled(TROUBLE_OPAQUE);
    if (value.offset >= 0 && place.offset >= type.size && type.kind == TYPE_RECORD)
        types_fields_at(types, value.type, place.offset, &fields);
    if (place.offset < type.size || fields.count)
        return value.varies && type.kind == TYPE_RECORD && value.offset &&
                       lies_before_array(types, value.type, place.offset)
                   ? troubled(TROUBLE_OUTSIDE)
                   : without_arrays(types, place);
    if (type.kind == TYPE_RECORD && !value.varies)
        return troubled(TROUBLE_OUTSIDE);
    place.offset = (uint64_t)(value.offset % (int64_t)type.size + (int64_t)type.size) % type.size;
    return without_arrays(types, place);
}

struct place value_place(const struct viewpoint *viewpoint, struct value value)
{
    switch (value.kind) {
    case VALUE_ADDRESS:
        return place_in_global(viewpoint, value);
    case VALUE_FRAME:
        return place_in_frame(viewpoint, value);
    case VALUE_TYPED:
        return place_in_pointee(&viewpoint->program->types, value);
    case VALUE_CONFLICT:
        return troubled(TROUBLE_CONFLICT);
    case VALUE_OPAQUE:
        return troubled(TROUBLE_OPAQUE);
    case VALUE_UNKNOWN:
        break;
    }
    return troubled(TROUBLE_NO_POINTER);
}

static uint64_t first_field_at(struct types *types, struct place place)
{
    struct fields fields;
    types_fields_at(types, place.type, place.offset, &fields);
    return fields.count ? fields.list[0].offset : place.offset;
}

static bool are_same_field(struct types *types, struct place one, struct place other)
{
    return !one.trouble && !other.trouble && types_are_alike(types, one.type, other.type) &&
           first_field_at(types, one) == first_field_at(types, other);
}

static struct value join_different(const struct viewpoint *viewpoint, struct value one,
                                   struct value other, bool is_same_kind)
{
    bool steps = is_same_kind && one.kind == VALUE_TYPED;
    struct value joined = one;
    one.varies |= steps;
    other.varies |= steps;
    struct place place = value_place(viewpoint, one);
    struct place others = value_place(viewpoint, other);
    /* A constant that is no variable's address says nothing. */
    if (other.kind == VALUE_ADDRESS && others.trouble)
        return joined;
    if (one.kind == VALUE_ADDRESS && place.trouble && other.kind > one.kind)
        return other;
    if (!are_same_field(&viewpoint->program->types, place, others))
        return (struct value){VALUE_CONFLICT, .varies = true};
    if (!steps && !(is_same_kind && place.name == others.name))
        return one.kind == VALUE_TYPED ? joined
                                       : (struct value){VALUE_TYPED, one.varies, place.type,
                                                        (int64_t)place.offset, NULL};
    joined.varies = true;
    return joined;
}

/* A register that is used after a join has the same meaning on all paths, so what one path knows
 * holds, unless another knows otherwise. */
bool value_join(const struct viewpoint *viewpoint, struct value *value, struct value other)
{
    struct value before = *value;
    if (!points(before) || !points(other) || before.kind == VALUE_CONFLICT ||
        other.kind == VALUE_CONFLICT) {
        *value = other.kind > before.kind ? other : before;
        return value->kind != before.kind;
    }
    bool is_same_kind = before.kind == other.kind &&
                        (other.kind != VALUE_TYPED ||
                         types_are_alike(&viewpoint->program->types, before.type, other.type));
    value->varies |= other.varies;
    value->name = before.name == other.name ? other.name : NULL;
    if (!is_same_kind || before.offset != other.offset)
        *value = join_different(viewpoint, *value, other, is_same_kind);
    return value->kind != before.kind || value->varies != before.varies ||
           value->name != before.name;
}
