#include "symbolize/types/flow.h"

#include <dwarf.h>
#include <elf.h>

#include "base/text.h"

enum { MOST_INSTRUCTIONS = 65536, MOST_BLOCKS = 8192, MOST_PASSES = 64 };

struct block {
    size_t first, end;
    bool is_reached, is_due;
    bool is_orphan;     /* no jump names it, so it is reached through a table, or by an exception */
    struct state state; /* at its start */
};

struct analysis {
    struct program *program;
    const struct code *code;
    const struct effect *effects;
    struct place *places;
    struct variables variables;
    ARRAY(struct block) blocks;
    ARRAY(int64_t) spills; /* the place in the frame of each that is followed */
    int stack_pointer;
};

static struct viewpoint viewpoint_at(const struct analysis *analysis, const struct state *state,
                                     size_t index)
{
    return (struct viewpoint){analysis->program, &analysis->variables, state,
                              analysis->code->instructions.items[index].address};
}

static size_t index_of(const struct code *code, uint64_t address)
{
    return ARRAY_PARTITION(code->instructions, each, each->address < address);
}

static bool goes_on(const struct instruction *instruction)
{
    return instruction->flow != FLOW_RETURN &&
           !(instruction->flow == FLOW_JUMP && !instruction->is_conditional);
}

/* Padding belongs to the block before it, which ends earlier. */
static void find_blocks(struct analysis *analysis)
{
    const struct code *code = analysis->code;
    const struct instruction *all = code->instructions.items;
    AUTO_FREE bool *is_target = memory_zeroed(code->instructions.count + 1, sizeof *is_target);
    ARRAY_EACH(jump, code->instructions) {
        if (jump->flow == FLOW_JUMP && jump->target)
            is_target[index_of(code, jump->target)] = true;
    }
    bool is_open = false;
    for (size_t i = 0; i < code->instructions.count && analysis->blocks.count <= MOST_BLOCKS; i++) {
        if (i && !is_open && !is_target[i] && text_starts_with(all[i].text, "nop"))
            continue;
        if (!is_open || is_target[i])
            ARRAY_PUSH(analysis->blocks, (struct block){i, .is_orphan = i && !is_target[i]});
        ARRAY_LAST(analysis->blocks).end = i + 1;
        is_open = goes_on(&all[i]);
    }
}

static void flow_into(struct analysis *analysis, struct block *block, const struct state *state)
{
    struct viewpoint viewpoint = viewpoint_at(analysis, state, block->first);
    if (!block->is_reached) {
        block->state = *state;
        block->is_reached = block->is_due = true;
        return;
    }
    for (int i = 0; i < REGISTER_COUNT; i++)
        if (i != analysis->stack_pointer)
            block->is_due |=
                value_join(&viewpoint, &block->state.registers[i], state->registers[i]);
    for (size_t i = 0; i < analysis->spills.count; i++)
        block->is_due |= value_join(&viewpoint, &block->state.spills[i], state->spills[i]);
}

static void follow_jump(struct analysis *analysis, const struct instruction *jump,
                        const struct state *state)
{
    size_t target = index_of(analysis->code, jump->target);
    size_t found = ARRAY_PARTITION(analysis->blocks, block, block->first < target);
    if (jump->target && found < analysis->blocks.count)
        flow_into(analysis, &analysis->blocks.items[found], state);
    /* One through a pointer that leaves the function has given up the frame. */
    if (jump->destination ||
        (state->registers[analysis->stack_pointer].offset >= -8 && analysis->spills.count))
        return;
    ARRAY_EACH(block, analysis->blocks) {
        if (block->is_orphan)
            flow_into(analysis, block, state);
    }
}

/* A pointer to a number says less than the knowledge of which member that number is. */
static void apply_variables(struct analysis *analysis, struct state *state, size_t index)
{
    struct types *types = &analysis->program->types;
    struct viewpoint viewpoint = viewpoint_at(analysis, state, index);
    for (int i = 0; i < REGISTER_COUNT; i++) {
        uint32_t id = analysis->variables.in_registers[index][i];
        struct value *known = &state->registers[i];
        if (!id || i == analysis->stack_pointer)
            continue;
        const struct pointing *pointing = &analysis->variables.pointings.items[id - 1];
        bool is_same = known->kind == VALUE_TYPED && known->type == pointing->type;
        if (types_get(types, pointing->type)->kind != TYPE_RECORD && !is_same) {
            struct place place = value_place(&viewpoint, *known);
            struct fields fields = {.count = 0};
            if (!place.trouble && types_get(types, place.type)->kind == TYPE_RECORD)
                types_fields_at(types, place.type, place.offset, &fields);
            if (fields.count && types_get(types, fields.list[0].type)->size ==
                                    types_get(types, pointing->type)->size)
                continue;
        }
        *known = (struct value){VALUE_TYPED, (is_same && known->varies) || pointing->offset,
                                .type = pointing->type, .offset = pointing->offset,
                                .name = pointing->name};
    }
}

static struct value *spill_at(struct analysis *analysis, struct state *state, struct value address,
                              bool adds)
{
    if (address.kind != VALUE_FRAME || address.varies)
        return NULL;
    for (size_t i = 0; i < analysis->spills.count; i++)
        if (analysis->spills.items[i] == address.offset)
            return &state->spills[i];
    if (!adds || analysis->spills.count == MOST_SPILLS)
        return NULL;
    ARRAY_PUSH(analysis->spills, address.offset);
    return &state->spills[analysis->spills.count - 1];
}

static struct value pointer_in(struct types *types, uint32_t type, uint64_t offset)
{
    struct fields fields;
    struct value value = {.kind = VALUE_TYPED};
    value.type = pointee_at(types, type, offset, &value.name);
    if (value.type)
        return value;
    types_fields_at(types, type, offset, &fields);
    bool is_pointer = fields.count && types_get(types, fields.list[0].type)->kind == TYPE_POINTER;
    return (struct value){.kind = is_pointer ? VALUE_OPAQUE : VALUE_UNKNOWN};
}

static struct value load(struct analysis *analysis, struct state *state, size_t index,
                         struct value address)
{
    struct viewpoint viewpoint = viewpoint_at(analysis, state, index);
    struct place place = value_place(&viewpoint, address);
    const struct value *spilled = spill_at(analysis, state, address, false);
    struct value value = place.trouble
                             ? (struct value){0}
                             : pointer_in(&analysis->program->types, place.type, place.offset);
    if (value.kind == VALUE_TYPED && !value.name && place.is_direct)
        value.name = place.name;
    value.is_guess = value.kind == VALUE_TYPED && place.is_guess;
    if (value.kind != VALUE_TYPED && spilled && spilled->kind > value.kind)
        return *spilled;
    return address.kind == VALUE_CONFLICT ? address : value;
}

static struct value result_of_call(struct analysis *analysis, const struct instruction *call)
{
    struct types *types = &analysis->program->types;
    Dwarf_Die callee;
    uint32_t type =
        call->destination && program_function(analysis->program, call->destination, &callee)
            ? types_of(types, &callee)
            : VOID_ID;
    return types_get(types, type)->kind == TYPE_POINTER ? pointer_in(types, type, 0)
                                                        : (struct value){0};
}

static void store(struct analysis *analysis, struct state *state, const struct effect *effect,
                  struct value address)
{
    struct value words[2] = {{0}};
    for (size_t word = 0; word < 2; word++)
        if (effect->stored[word] != NO_REGISTER)
            words[word] = state->registers[effect->stored[word]];
    for (size_t word = 0; word < 2; word++, address.offset += 8) {
        struct value stored = words[word];
        struct value *spill = spill_at(analysis, state, address, stored.kind >= VALUE_ADDRESS);
        bool is_covered = !word || effect->size > 8 || effect->stored[word] != NO_REGISTER;
        if (spill && is_covered)
            *spill = stored;
    }
}

/* So that what is made of a number can be added to it again. */
static void give_roots(struct state *state, struct sum sum, size_t index)
{
    const int8_t used[] = {sum.base, sum.index};
    for (size_t i = 0; i < COUNT_OF(used); i++) {
        struct value *value = register_bit(used[i]) ? &state->registers[used[i]] : NULL;
        if (value && value->kind == VALUE_UNKNOWN && !value->multiple.root)
            value->multiple =
                multiple_of(multiple_factor(value->multiple), (uint32_t)(2 * index + i + 1));
    }
}

static void step(struct analysis *analysis, struct state *state, size_t index)
{
    const struct instruction *instruction = &analysis->code->instructions.items[index];
    const struct effect *effect = &analysis->effects[index];
    struct viewpoint viewpoint = viewpoint_at(analysis, state, index);
    struct value address =
        effect->is_thread_local ? (struct value){0} : value_of_sum(state, effect->address);
    give_roots(state, effect->sum, index);
    struct value result = value_of_sum(state, effect->sum);
    struct value loaded[2] = {{0}};
    address.offset = address.offset > INT64_MAX - 16 ? 0 : address.offset;
    if (effect->alternative != NO_REGISTER)
        value_join(&viewpoint, &result, state->registers[effect->alternative]);
    for (size_t word = 0; word < 2; word++) {
        struct value at = address;
        at.offset += 8 * (int64_t)word;
        if (effect->loaded[word] != NO_REGISTER)
            loaded[word] = load(analysis, state, index, at);
    }
    if (effect->adds_loaded)
        loaded[0] = value_add(state->registers[effect->loaded[0]], loaded[0]);
    if (effect->writes)
        store(analysis, state, effect, address);
    for (uint32_t left = effect->clobbered; left; left &= left - 1)
        state->registers[__builtin_ctz(left)] = (struct value){0};
    if (register_bit(effect->result))
        state->registers[effect->result] = result;
    for (size_t word = 0; word < 2; word++)
        if (register_bit(effect->loaded[word]))
            state->registers[effect->loaded[word]] = loaded[word];
    if (instruction->flow == FLOW_CALL)
        state->registers[0] = result_of_call(analysis, instruction);
}

/* Where it is not known how far the stack pointer is from the frame's address, it gets a place that
 * is far from all others. */
static void settle_stack_pointer(const struct analysis *analysis, struct state *state, size_t index)
{
    struct value *value = &state->registers[analysis->stack_pointer];
    if (value->kind != VALUE_FRAME || value->varies)
        *value = (struct value){VALUE_FRAME, .offset = -(int64_t)((index + 1) << 32)};
}

static struct place place_of(const struct analysis *analysis, const struct state *state,
                             size_t index)
{
    const struct effect *effect = &analysis->effects[index];
    struct viewpoint viewpoint = viewpoint_at(analysis, state, index);
    if (!effect->touches || effect->is_thread_local)
        return (struct place){.trouble =
                                  effect->touches ? TROUBLE_THREAD_LOCAL : TROUBLE_NO_ACCESS};
    struct value address = value_of_sum(state, effect->address);
    struct place place = value_place(&viewpoint, address);
    if (place.trouble != TROUBLE_STACK || !effect->writes ||
        index + 1 == analysis->code->instructions.count)
        return place;
    /* A variable lies on the stack only from after the store that puts it there. */
    viewpoint = viewpoint_at(analysis, state, index + 1);
    return value_place(&viewpoint, address);
}

static void run_block(struct analysis *analysis, struct block *block, bool is_final)
{
    const struct instruction *all = analysis->code->instructions.items;
    struct state state = block->state;
    for (size_t i = block->first; i < block->end; i++) {
        settle_stack_pointer(analysis, &state, i);
        apply_variables(analysis, &state, i);
        if (is_final)
            analysis->places[i] = place_of(analysis, &state, i);
        step(analysis, &state, i);
        if (!is_final && all[i].flow == FLOW_JUMP)
            follow_jump(analysis, &all[i], &state);
    }
    if (!is_final && block < &ARRAY_LAST(analysis->blocks) && goes_on(&all[block->end - 1]))
        flow_into(analysis, block + 1, &state);
}

/* Returns whether any block was due. */
static bool run_pass(struct analysis *analysis)
{
    bool any = false;
    ARRAY_EACH(block, analysis->blocks) {
        if (!block->is_due)
            continue;
        block->is_due = false;
        any = true;
        run_block(analysis, block, false);
    }
    return any;
}

/* False if the values do not come to rest. */
static bool run_passes(struct analysis *analysis, Dwarf_Die *function)
{
    Dwarf_Addr entry = 0;
    struct block *first = analysis->blocks.items;
    if (dwarf_entrypc(function, &entry) != 0)
        dwarf_ranges(function, 0, &(Dwarf_Addr){0}, &entry, &(Dwarf_Addr){0});
    /* A function's cold part has a symbol of its own, and begins within the frame. */
    if (entry == analysis->code->instructions.items->address)
        first->state.registers[analysis->stack_pointer] =
            (struct value){VALUE_FRAME, .offset = analysis->code->machine == EM_AARCH64 ? 0 : -8};
    first->is_reached = first->is_due = true;
    for (int passes = 0, rounds = 0; rounds < 2; rounds++) {
        while (run_pass(analysis))
            if (++passes > MOST_PASSES)
                return false;
        ARRAY_EACH(block, analysis->blocks) {
            block->is_due = !block->is_reached && block->is_orphan;
            block->is_reached |= block->is_due;
        }
    }
    return true;
}

void flow_find_places(struct program *program, const struct code *code,
                      const struct effect *effects, struct place *places)
{
    struct analysis analysis = {
        program, code, effects, places,
        .stack_pointer =
            architecture_named(code->machine == EM_AARCH64 ? "aarch64" : "x86_64")->stack_pointer};
    Dwarf_Die function;
    bool is_described = code->machine != EM_386 &&
                        program_function(program, code->instructions.items->address, &function);
    bool is_followed = is_described && code->instructions.count <= MOST_INSTRUCTIONS;
    if (is_followed)
        find_blocks(&analysis);
    is_followed &= analysis.blocks.count <= MOST_BLOCKS;
    if (is_followed) {
        program->last_function = function;
        variables_read(&analysis.variables, &program->types, &function, code);
        is_followed = run_passes(&analysis, &function);
    }
    for (size_t i = 0; i < code->instructions.count; i++)
        places[i] = (struct place){.trouble = !effects[i].touches ? TROUBLE_NO_ACCESS
                                              : is_described      ? TROUBLE_TOO_LARGE
                                                                  : TROUBLE_NO_DWARF};
    for (size_t i = 0; is_followed && i < analysis.blocks.count; i++)
        run_block(&analysis, &analysis.blocks.items[i], true);
    variables_free(&analysis.variables);
    ARRAY_FREE(analysis.blocks);
    ARRAY_FREE(analysis.spills);
}
