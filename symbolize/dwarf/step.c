#include "symbolize/dwarf/step.h"

#include "symbolize/dwarf/expression.h"

enum {
    FRAME_RECORD_BYTES = 16,
    /* In an arm64 signal frame: past the siginfo, and the start of the ucontext. */
    ARM_SIGNAL_REGISTERS = 312,
    X86_SIGNAL_REGISTERS = 40, /* in the ucontext */
    LARGEST_SLACK = 1024,
    LARGEST_VDSO = 64 * 1024,
    LARGEST_STACK = 1024 * 1024 * 1024,
};

/* On Arm a frame record gives only a lower bound for the caller's stack pointer. That is exact for
 * most JIT code; where the caller has a record of its own close by, its rule says where that lies.
 */
static uint64_t cfa_after_frame_record(const struct rule *rule,
                                       const struct architecture *architecture,
                                       const struct thread_state *state)
{
    uint64_t least = state->registers[architecture->stack_pointer] + (uint64_t)rule->cfa_offset;
    for (size_t i = 0; i < rule->saved_count; i++) {
        uint64_t cfa =
            state->registers[architecture->frame_pointer] - (uint64_t)rule->saved[i].offset;
        if (rule->saved[i].number == architecture->frame_pointer && cfa - least <= LARGEST_SLACK)
            return cfa;
    }
    return least;
}

static enum step_result step_by_offsets(const struct rule *rule,
                                        const struct architecture *architecture, bool interrupted,
                                        struct thread_state *state)
{
    uint64_t cfa;
    if (thread_state_knows(state, rule->cfa_register))
        cfa = state->registers[rule->cfa_register] + (uint64_t)(int64_t)rule->cfa_offset;
    else if (rule->cfa_register == architecture->stack_pointer)
        cfa = cfa_after_frame_record(rule, architecture, state);
    else
        return STEP_FAILED;

    uint64_t values[RULE_MOST_SAVED];
    uint32_t found = 0;
    /* Only the innermost frame can still have its return address in a register. */
    bool returns = interrupted && architecture->has_link_register &&
                   thread_state_knows(state, architecture->return_address);
    for (size_t i = 0; i < rule->saved_count; i++) {
        uint64_t address = cfa + (uint64_t)rule->saved[i].offset;
        /* What lies below the stack pointer has been popped, and is in its register again. */
        if (address < state->stack_start)
            continue;
        if (!thread_state_read(state, address, &values[i]))
            return STEP_FAILED;
        found |= 1U << i;
        returns |= rule->saved[i].number == architecture->return_address;
    }
    if (!returns)
        return STEP_FAILED;
    for (size_t i = 0; i < rule->saved_count; i++)
        if (found >> i & 1)
            thread_state_set(state, rule->saved[i].number, values[i]);
    thread_state_set(state, architecture->stack_pointer, cfa);
    state->pc = state->registers[architecture->return_address];
    return STEP_TAKEN;
}

static enum step_result step_by_expressions(Dwarf_Frame *frame,
                                            const struct architecture *architecture,
                                            struct thread_state *state)
{
    Dwarf_Op room[3];
    Dwarf_Op *operations;
    size_t count;
    uint64_t cfa;
    bool is_value;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 ||
        !expression_evaluate(operations, count, state, 0, &cfa, &is_value))
        return STEP_FAILED;
    struct thread_state caller = *state;
    unsigned last = MAX(architecture->return_address, architecture->stack_pointer);
    thread_state_set(&caller, architecture->stack_pointer, cfa);
    for (unsigned number = 0; number <= last; number++) {
        uint64_t value;
        if (dwarf_frame_register(frame, (int)number, room, &operations, &count) != 0 || !count)
            continue;
        bool evaluated = expression_evaluate(operations, count, state, cfa, &value, &is_value);
        if (evaluated && (is_value || thread_state_read(state, value, &value)))
            thread_state_set(&caller, number, value);
        else if (!evaluated || value >= state->stack_start ||
                 number == architecture->return_address)
            caller.known &= ~(1U << number);
    }
    if (!thread_state_knows(&caller, architecture->return_address))
        return STEP_FAILED;
    caller.pc = caller.registers[architecture->return_address];
    *state = caller;
    return STEP_TAKEN;
}

static enum step_result step_by_frame_pointer(const struct rule *rule,
                                              const struct architecture *architecture,
                                              struct thread_state *state)
{
    if (!thread_state_knows(state, architecture->frame_pointer))
        return STEP_FAILED;
    uint64_t record = state->registers[architecture->frame_pointer];
    uint64_t next;
    uint64_t pc;
    if (!record)
        return rule->kind == RULE_FRAME_POINTER ? STEP_AT_ROOT : STEP_AT_ZERO;
    /* Go moves between stacks, and its chain goes with it. */
    if (record % 8 || (rule->kind != RULE_FRAME_POINTER &&
                       record - state->registers[architecture->stack_pointer] > LARGEST_STACK))
        return STEP_FAILED;
    if (!thread_state_read(state, record, &next) || !thread_state_read(state, record + 8, &pc))
        return STEP_BEYOND_COPY;
    state->pc = pc;
    state->known = 0; /* such code does not say what else it saved */
    thread_state_set(state, architecture->frame_pointer, next);
    state->registers[architecture->stack_pointer] = record + FRAME_RECORD_BYTES;
    if (!architecture->has_link_register)
        state->known |= 1U << architecture->stack_pointer;
    return STEP_TAKEN;
}

/* The vdso calls nothing outside itself, so a link that leads out of it is the way back. */
static bool step_by_link(const struct architecture *architecture, struct thread_state *state)
{
    uint64_t record = state->registers[architecture->frame_pointer];
    uint64_t link = state->registers[architecture->return_address] & architecture->code_mask;
    uint64_t saved = 0;
    thread_state_read(state, record + 8, &saved);
    if ((saved & architecture->code_mask) == link ||
        link - state->pc + LARGEST_VDSO < 2 * LARGEST_VDSO)
        return false;
    state->pc = link;
    state->known &= ~(1U << architecture->stack_pointer);
    return true;
}

static enum step_result step_over_signal(const struct architecture *architecture,
                                         struct thread_state *state)
{
    static const uint8_t x86_order[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7};
    bool is_arm = architecture->has_link_register;
    struct thread_state caller = *state;
    uint64_t saved = state->registers[architecture->stack_pointer] +
                     (is_arm ? ARM_SIGNAL_REGISTERS : X86_SIGNAL_REGISTERS);
    for (unsigned i = 0; i < (is_arm ? REGISTER_COUNT : COUNT_OF(x86_order)); i++, saved += 8)
        thread_state_read(state, saved, &caller.registers[is_arm ? i : x86_order[i]]);
    if (!thread_state_knows(state, architecture->stack_pointer) ||
        !thread_state_read(state, saved, &caller.pc))
        return STEP_FAILED;
    caller.known = UINT32_MAX;
    *state = caller;
    return STEP_TAKEN;
}

enum step_result step_to_caller(const struct rule *rule, const struct architecture *architecture,
                                bool interrupted, struct thread_state *state)
{
    switch ((enum rule_kind)rule->kind) {
    case RULE_OFFSETS:
        return step_by_offsets(rule, architecture, interrupted, state);
    case RULE_EXPRESSIONS:
        return step_by_expressions(rule->expressions, architecture, state);
    case RULE_SIGNAL:
        return step_over_signal(architecture, state);
    case RULE_ROOT:
    case RULE_PLANTED:
        return STEP_AT_ROOT;
    case RULE_LOST:
        return STEP_FAILED;
    case RULE_GUESS_LEAF:
        if (interrupted && architecture->has_link_register &&
            thread_state_knows(state, architecture->return_address) &&
            step_by_link(architecture, state))
            return STEP_TAKEN;
        break;
    case RULE_GUESS:
    case RULE_FRAME_POINTER:
        break;
    }
    return step_by_frame_pointer(rule, architecture, state);
}
