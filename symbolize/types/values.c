#include "symbolize/types/values.h"

#include <dwarf.h>

/* No program has data below it, so a smaller constant is only a number. Added to a register, it is
 * a field's offset unless a program at a fixed address could have an array there. */
enum { LOWEST_ADDRESS = 1024, LOWEST_FIXED_ADDRESS = 0x400000 };

static bool points(struct value value)
{
    return value.kind >= VALUE_ADDRESS;
}

static struct multiple as_number(struct value value)
{
    return value.kind == VALUE_UNKNOWN                    ? value.multiple
           : value.kind == VALUE_ADDRESS && !value.varies ? multiple_of(value.offset, 0)
                                                          : (struct multiple){0};
}

/* What was added to a number. GCC puts a member's place into the index that way. */
static uint64_t lead_of(struct value value)
{
    return value.kind == VALUE_UNKNOWN && value.offset > 0 ? (uint64_t)value.offset : 0;
}

static struct multiple indexes_of(struct value pointer)
{
    return pointer.multiple.is_known ? pointer.multiple : multiple_of(0, 0);
}

struct value value_add(struct value one, struct value other)
{
    /* A large constant is as likely to be a number. */
    if (one.kind > VALUE_ADDRESS && other.kind > VALUE_ADDRESS)
        return (struct value){VALUE_CONFLICT, .varies = true};
    struct value sum = other.kind > one.kind ? other : one;
    struct multiple added = multiple_times(as_number(other.kind > one.kind ? one : other), 1);
    sum.multiple = multiple_plus(points(sum) ? indexes_of(sum) : as_number(sum), added);
    sum.offset = (int64_t)((uint64_t)sum.offset + lead_of(other.kind > one.kind ? one : other));
    sum.varies = true;
    return sum;
}

static struct value index_of(const struct state *state, struct sum sum)
{
    struct value index = state->registers[sum.index];
    if (!sum.scale)
        return index;
    struct multiple number = multiple_times(as_number(index), sum.scale);
    if (sum.factor_plus_one) {
        struct multiple factor = as_number(state->registers[sum.factor_plus_one - 1]);
        return (struct value){
            .multiple = multiple_of(multiple_factor(number) * multiple_factor(factor), 0)};
    }
    return (struct value){.offset = (int64_t)(lead_of(index) * (uint64_t)sum.scale),
                          .multiple = number};
}

struct value value_of_sum(const struct state *state, struct sum sum)
{
    uint64_t lowest = sum.base == NO_REGISTER ? LOWEST_ADDRESS : LOWEST_FIXED_ADDRESS;
    bool is_address = (uint64_t)sum.constant + lowest >= 2 * lowest && !sum.is_number;
    struct value value = sum.base == NO_REGISTER ? (struct value){.multiple = multiple_of(0, 0)}
                                                 : state->registers[sum.base];
    if (sum.is_number) {
        value = (struct value){.offset = (int64_t)lead_of(value), .multiple = as_number(value)};
        sum.scale = sum.scale ? sum.scale : 1;
    }
    if (sum.index != NO_REGISTER)
        value = value_add(value, index_of(state, sum));
    if (!points(value) && is_address)
        value = (struct value){
            VALUE_ADDRESS, .varies = sum.base != NO_REGISTER || sum.index != NO_REGISTER,
            .offset = (int64_t)lead_of(value), .multiple = multiple_times(as_number(value), 1)};
    else if (!points(value))
        value.multiple = multiple_plus(value.multiple, multiple_of(sum.constant, 0));
    if (points(value) || sum.base != NO_REGISTER || sum.index != NO_REGISTER)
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

static bool steps_by(struct value pointer, uint64_t size)
{
    return (uint64_t)labs(multiple_factor(indexes_of(pointer))) % size == 0;
}

/* Compilers count from just before an array, as for a[i - 1], which is then in its neighbour. So an
 * index is believed only in the first half of an array, and of records only if it steps by them. */
static bool takes_index(struct types *types, struct value value, struct place place)
{
    struct fields fields;
    struct fields later;
    types_fields_at(types, place.type, place.offset, &fields);
    for (const struct field *field = fields.list; field < fields.list + fields.count; field++) {
        if (!field->stride || (field->size != field->stride && !steps_by(value, field->stride)))
            continue;
        uint64_t twice_as_far = 2 * place.offset - field->offset - field->inside;
        struct type type = *types_get(types, place.type);
        bool is_past = type.kind == TYPE_ARRAY && type.size && twice_as_far >= type.size;
        types_fields_at(types, place.type, twice_as_far, &later);
        for (size_t i = 0; i < later.count && !is_past; i++)
            if (later.list[i].offset == field->offset)
                return true;
        if (!multiple_factor(indexes_of(value))) /* a loop steps it, from a place that is real */
            return true;
    }
    return false;
}

static struct place place_in_variable(struct types *types, struct value value, struct place place,
                                      enum trouble otherwise)
{
    place.is_direct = true;
    return value.varies && !takes_index(types, value, place) ? troubled(otherwise)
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

/* One that ends in an open array is in no array itself. */
static bool steps_by_records(struct types *types, struct value value)
{
    struct fields beyond;
    uint64_t size = types_get(types, value.type)->size;
    types_fields_at(types, value.type, size, &beyond);
    return !multiple_factor(indexes_of(value)) || (steps_by(value, size) && !beyond.count);
}

/* Beyond a record lies the next of an array, or the rest of something that it is cast to. Only a
 * pointer that moves shows which. */
static struct place place_in_pointee(struct types *types, struct value value)
{
    struct fields fields = {.count = 0};
    struct place place = {.type = value.type, .offset = (uint64_t)value.offset, .name = value.name};
    struct type type = *types_get(types, value.type);
    place.is_guess = value.is_guess;
    if (!type.size)
        return type.kind == TYPE_ARRAY && value.offset >= 0 ? without_arrays(types, place)
                                                            : troubled(TROUBLE_OPAQUE);
    if (type.kind == TYPE_RECORD && !steps_by_records(types, value))
        return value.offset >= 0 && takes_index(types, value, place) ? place
                                                                     : troubled(TROUBLE_OUTSIDE);
    /* A step of whole records can also be the way from a header to something else. */
    place.is_guess |= type.kind == TYPE_RECORD && multiple_factor(indexes_of(value));
    if (value.offset >= 0 && place.offset >= type.size && type.kind == TYPE_RECORD)
        types_fields_at(types, value.type, place.offset, &fields);
    if (place.offset < type.size || fields.count)
        return without_arrays(types, place);
    if (type.kind == TYPE_RECORD && !value.varies)
        return troubled(TROUBLE_OUTSIDE);
    place.is_guess |= type.kind == TYPE_RECORD;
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
        return one.kind == VALUE_TYPED
                   ? joined
                   : (struct value){VALUE_TYPED, one.varies, place.is_guess || others.is_guess,
                                    place.type, .offset = (int64_t)place.offset};
    joined.varies = true;
    return joined;
}

/* A register that is used after a join has the same meaning on all paths, so what one path knows
 * holds, unless another knows otherwise. */
bool value_join(const struct viewpoint *viewpoint, struct value *value, struct value other)
{
    struct value before = *value;
    if (before.kind == VALUE_UNKNOWN && other.kind == VALUE_UNKNOWN) {
        value->multiple = multiple_join(before.multiple, other.multiple);
        value->offset = before.offset == other.offset ? before.offset : 0;
        return !multiples_are_equal(value->multiple, before.multiple) ||
               value->offset != before.offset;
    }
    if (!points(before) || !points(other) || before.kind == VALUE_CONFLICT ||
        other.kind == VALUE_CONFLICT) {
        *value = other.kind > before.kind ? other : before;
        return value->kind != before.kind;
    }
    bool is_same_kind = before.kind == other.kind &&
                        (other.kind != VALUE_TYPED ||
                         types_are_alike(&viewpoint->program->types, before.type, other.type));
    value->varies |= other.varies;
    value->is_guess |= other.is_guess;
    value->name = before.name == other.name ? other.name : NULL;
    if (before.multiple.is_known || other.multiple.is_known)
        value->multiple = multiple_join(indexes_of(before), indexes_of(other));
    if (!is_same_kind || before.offset != other.offset)
        *value = join_different(viewpoint, *value, other, is_same_kind);
    return value->kind != before.kind || value->varies != before.varies ||
           value->is_guess != before.is_guess || value->name != before.name ||
           !multiples_are_equal(indexes_of(*value), indexes_of(before));
}
