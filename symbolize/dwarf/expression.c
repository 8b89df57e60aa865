#include "symbolize/dwarf/expression.h"

#include <dwarf.h>

enum { DEEPEST = 16 };

static bool combine(uint8_t atom, uint64_t left, uint64_t right, uint64_t *result)
{
    /* clang-format off */
    switch (atom) {
    case DW_OP_plus:  *result = left + right; return true;
    case DW_OP_minus: *result = left - right; return true;
    case DW_OP_mul:   *result = left * right; return true;
    case DW_OP_and:   *result = left & right; return true;
    case DW_OP_or:    *result = left | right; return true;
    case DW_OP_xor:   *result = left ^ right; return true;
    case DW_OP_shl:   *result = right < 64 ? left << right : 0; return true;
    case DW_OP_shr:   *result = right < 64 ? left >> right : 0; return true;
    case DW_OP_eq:    *result = left == right; return true;
    case DW_OP_ne:    *result = left != right; return true;
    case DW_OP_ge:    *result = (int64_t)left >= (int64_t)right; return true;
    case DW_OP_gt:    *result = (int64_t)left > (int64_t)right; return true;
    case DW_OP_le:    *result = (int64_t)left <= (int64_t)right; return true;
    case DW_OP_lt:    *result = (int64_t)left < (int64_t)right; return true;
    default:          return false;
    }
    /* clang-format on */
}

static bool from_register(const struct thread_state *state, uint64_t number, uint64_t offset,
                          uint64_t *value)
{
    if (!thread_state_knows(state, number))
        return false;
    *value = state->registers[number] + offset;
    return true;
}

/* The operations that take nothing off the stack. */
static bool produce(const Dwarf_Op *operation, const struct thread_state *state, uint64_t cfa,
                    uint64_t *value)
{
    uint8_t atom = operation->atom;
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return from_register(state, atom - (unsigned)DW_OP_breg0, operation->number, value);
    if (atom == DW_OP_bregx || atom == DW_OP_regx)
        return from_register(state, operation->number, atom == DW_OP_bregx ? operation->number2 : 0,
                             value);
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        *value = atom - (unsigned)DW_OP_lit0;
    else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        *value = operation->number;
    else if (atom == DW_OP_call_frame_cfa)
        *value = cfa;
    else
        return false;
    return true;
}

bool expression_evaluate(const Dwarf_Op *operations, size_t count, const struct thread_state *state,
                         uint64_t cfa, uint64_t *result, bool *is_value)
{
    uint64_t stack[DEEPEST + 1] = {0};
    size_t depth = 0; /* the top is stack[depth] */
    *is_value = false;
    for (const Dwarf_Op *operation = operations; operation < operations + count; operation++) {
        uint64_t *top = &stack[depth];
        uint8_t atom = operation->atom;
        *is_value = atom == DW_OP_stack_value || atom == DW_OP_regx;
        if (depth < DEEPEST && produce(operation, state, cfa, top + 1))
            depth++;
        else if (depth && depth < DEEPEST && atom == DW_OP_dup)
            stack[++depth] = *top;
        else if (depth && atom == DW_OP_plus_uconst)
            *top += operation->number;
        else if ((depth && atom == DW_OP_drop) ||
                 (depth > 1 && combine(atom, top[-1], top[0], top - 1)))
            depth--;
        else if (atom != DW_OP_stack_value && atom != DW_OP_nop &&
                 !(depth && atom == DW_OP_deref && thread_state_read(state, *top, top)))
            return false;
    }
    *result = stack[depth];
    return depth > 0;
}
