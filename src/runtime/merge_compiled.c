/* For a runtime that compiles its functions, the native chain holds only up to their code. */
#include "runtime/merge.h"

static bool is_runtime_code(const struct merge_input *input, uint64_t address)
{
    const struct interpreter *interpreter = input->interpreter;
    struct frame frame;
    struct frame own;
    if (spans_have(&interpreter->code, address - input->bias))
        return true;
    if (!task_history_translate(input->history, input->origin, PERF_RECORD_MISC_USER, address,
                                &frame))
        return false;
    /* It may have mapped its own code a second time. */
    uint64_t linked = frame.offset - interpreter->text.offset + interpreter->text.address;
    return frame.module->identity.kind == MODULE_JIT ||
           (spans_have(&interpreter->code, linked) &&
            task_history_translate(input->history, input->origin, PERF_RECORD_MISC_USER,
                                   input->bias + linked, &own) &&
            own.module == frame.module);
}

/* Adds the native functions that the runtime's code has called. Returns whether that is all. */
static bool add_callees(struct merge_room *room, const struct merge_input *input,
                        const uint64_t *word, const uint64_t *end)
{
    struct frame frame;
    for (bool is_exact = false; word < end && !chain_word_ends(*word); word++) {
        uint64_t address = *word - !is_exact;
        is_exact = *word == (uint64_t)PERF_CONTEXT_USER;
        if (is_exact)
            continue;
        if (is_runtime_code(input, address))
            return true;
        if (!task_history_translate(input->history, input->origin, PERF_RECORD_MISC_USER, address,
                                    &frame))
            break;
        merge_add_word(room, PERF_CONTEXT_USER, address);
    }
    return false;
}

void merge_compiled_frames(struct merge_room *room, const struct merge_input *input,
                           struct sample *sample)
{
    const struct named_stack *stack = input->stack;
    bool in_user = sample->mode == PERF_RECORD_MISC_USER;
    bool starts_named = in_user && is_runtime_code(input, sample->ip);
    if (sample->chain_length) {
        const uint64_t *user = merge_begin_chain(room, sample);
        if (!starts_named && !add_callees(room, input, user, sample->chain + sample->chain_length))
            ARRAY_PUSH(room->chain, CHAIN_GAP);
        /* After a precise address, the thread may have gone back to the runtime's code. */
        if (in_user && !starts_named && !room->chain.count)
            merge_add_word(room, PERF_CONTEXT_USER, sample->ip);
        for (size_t i = 0; i < stack->count; i++)
            merge_add_word(room, CHAIN_NAMED, stack->frames[i].word);
        merge_end_chain(room, stack->is_whole ? CHAIN_WHOLE : CHAIN_CUT, sample);
    }
    if (starts_named)
        merge_name_leaf(stack, sample);
}
