#include "symbolize/types/variables.h"

#include <dwarf.h>

enum { DEEPEST_NESTING = 128 };

struct reading {
    struct variables *variables;
    struct types *types;
    const struct code *code;
    struct sum frame; /* what DW_OP_fbreg counts from; its base may be CFA_REGISTER */
    bool has_frame;
    /* Of the variable at hand. */
    uint32_t type;
    const char *name;
    int depth;
};

uint32_t pointee_at(struct types *types, uint32_t type, uint64_t offset, const char **name)
{
    struct fields fields;
    uint32_t found = NO_ID;
    types_fields_at(types, type, offset, &fields);
    for (const struct field *field = fields.list; field < fields.list + fields.count; field++) {
        if (field->inside || types_get(types, field->type)->kind != TYPE_POINTER)
            continue;
        uint32_t pointee = types_inner(types, field->type);
        /* Of a union's pointers, one to void or to a function cannot be the one that is followed.
         */
        if (types_get(types, pointee)->kind == TYPE_VOID)
            continue;
        found = found == NO_ID || types_are_alike(types, found, pointee) ? pointee : VOID_ID;
        *name = field->name ? field->name : *name;
    }
    return found == NO_ID ? VOID_ID : found;
}

/* A register can hold several variables at once. A cast shows more of an object than the pointer
 * that it was made from, or than one to its first member. */
static bool says_more(const struct types *types, const struct pointing *one,
                      const struct pointing *other)
{
    const struct type *type = types_get(types, one->type);
    const struct type *others = types_get(types, other->type);
    return (type->kind == TYPE_RECORD) != (others->kind == TYPE_RECORD) ? type->kind == TYPE_RECORD
           : !one->offset != !other->offset                             ? !one->offset
           : type->size != others->size                                 ? type->size > others->size
                                                                        : one->depth < other->depth;
}

static void add_pointing(const struct reading *reading, uint64_t start, uint64_t end,
                         uint64_t number, struct pointing pointing)
{
    struct variables *variables = reading->variables;
    const struct code *code = reading->code;
    if (number >= REGISTER_COUNT || !pointing.type)
        return;
    pointing.depth = reading->depth;
    ARRAY_PUSH(variables->pointings, pointing);
    for (size_t i = ARRAY_PARTITION(code->instructions, each, each->address < start);
         i < code->instructions.count && code->instructions.items[i].address < end; i++) {
        uint32_t *known = &variables->in_registers[i][number];
        if (!*known ||
            says_more(reading->types, &pointing, &variables->pointings.items[*known - 1]))
            *known = (uint32_t)variables->pointings.count;
    }
}

/* The part of the variable from `first` on, where `size` is 0 for the whole. */
static void read_piece(const struct reading *reading, uint64_t start, uint64_t end,
                       const Dwarf_Op *operation, size_t count, uint64_t first, uint64_t size)
{
    uint8_t atom = count ? operation->atom : 0;
    bool is_register = count == 1 && atom >= DW_OP_reg0 && atom <= DW_OP_reg31;
    bool is_based = atom >= DW_OP_breg0 && atom <= DW_OP_breg31;
    int64_t offset = is_register || !count ? 0 : (int64_t)operation->number;
    if (offset != (int32_t)offset || first > INT32_MAX)
        return;
    if (is_register || (is_based && count == 2 && operation[1].atom == DW_OP_stack_value)) {
        struct pointing pointing = {.offset = -offset, .name = reading->name};
        pointing.type = pointee_at(reading->types, reading->type, first, &pointing.name);
        add_pointing(reading, start, end,
                     (uint64_t)(atom - (is_register ? DW_OP_reg0 : DW_OP_breg0)), pointing);
    } else if (count == 1 && (is_based || (atom == DW_OP_fbreg && reading->has_frame))) {
        ARRAY_PUSH(reading->variables->residents,
                   (struct resident){
                       start, end, (int8_t)(is_based ? atom - DW_OP_breg0 : reading->frame.base),
                       offset + (is_based ? 0 : reading->frame.constant), reading->type, first,
                       size ? size : types_get(reading->types, reading->type)->size,
                       reading->name});
        if (is_based && !size && !offset) /* as for an argument that was passed by its address */
            add_pointing(reading, start, end, (uint64_t)(atom - DW_OP_breg0),
                         (struct pointing){reading->type, .name = reading->name});
    }
}

static void read_expression(const struct reading *reading, uint64_t start, uint64_t end,
                            const Dwarf_Op *operations, size_t count)
{
    size_t begin = 0;
    uint64_t first = 0;
    for (size_t i = 0; i < count; i++) {
        if (operations[i].atom != DW_OP_piece)
            continue;
        read_piece(reading, start, end, operations + begin, i - begin, first, operations[i].number);
        first += operations[i].number;
        begin = i + 1;
    }
    if (!begin)
        read_piece(reading, start, end, operations, count, 0, 0);
}

/* One place for all time holds only within the variable's scope. */
static void read_variable(struct reading *reading, Dwarf_Die *variable, Dwarf_Die *scope)
{
    Dwarf_Attribute location;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &location))
        return;
    reading->type = types_of(reading->types, variable);
    reading->name = entry_text(variable, DW_AT_name);
    for (ptrdiff_t at = 0;
         (at = dwarf_getlocations(&location, at, &base, &start, &end, &operations, &count)) > 0;) {
        if (end != (Dwarf_Addr)-1) {
            read_expression(reading, start, end, operations, count);
            continue;
        }
        for (ptrdiff_t range = 0; (range = dwarf_ranges(scope, range, &base, &start, &end)) > 0;)
            read_expression(reading, start, end, operations, count);
    }
}

static void read_scope(struct reading *reading, Dwarf_Die *entry, Dwarf_Die *scope, int depth)
{
    ENTRY_EACH_CHILD(child, entry) {
        int tag = dwarf_tag(child);
        bool has_code = dwarf_hasattr(child, DW_AT_low_pc) || dwarf_hasattr(child, DW_AT_ranges);
        reading->depth = depth;
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            read_variable(reading, child, scope);
        else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
                 depth < DEEPEST_NESTING)
            read_scope(reading, child, has_code ? child : scope, depth + 1);
    }
}

static void read_frame_base(struct reading *reading, Dwarf_Die *function)
{
    Dwarf_Attribute base;
    Dwarf_Op *operation;
    size_t count;
    if (!dwarf_attr(function, DW_AT_frame_base, &base) ||
        dwarf_getlocation(&base, &operation, &count) != 0 || count != 1)
        return;
    bool is_register = operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31;
    reading->frame.base = (int8_t)(is_register ? operation->atom - DW_OP_reg0 : CFA_REGISTER);
    reading->has_frame = is_register || operation->atom == DW_OP_call_frame_cfa;
}

void variables_read(struct variables *variables, struct types *types, Dwarf_Die *function,
                    const struct code *code)
{
    struct reading reading = {variables, types, .code = code};
    reading.frame = NO_SUM;
    *variables = (struct variables){
        .in_registers = memory_zeroed(code->instructions.count, sizeof *variables->in_registers)};
    read_frame_base(&reading, function);
    read_scope(&reading, function, function, 0);
}

void variables_free(struct variables *variables)
{
    ARRAY_FREE(variables->pointings);
    ARRAY_FREE(variables->residents);
    free(variables->in_registers);
}
