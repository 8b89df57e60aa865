#include "runtime/merge.h"

#include "base/text.h"

/* One sample on its way. */
struct work {
    struct merge_room *room;
    const struct merge_input *input;
    size_t next;       /* of the named frames */
    size_t entries;    /* among those: how many evaluators they need */
    size_t evaluators; /* among the native frames */
    uint64_t end;      /* of the native chain */
};

static bool is_interpreter(const struct merge_input *input, uint64_t address)
{
    return spans_have(&input->interpreter->code, address - input->bias);
}

static bool only_starts_interpreter(const struct merge_input *input, const struct module *module)
{
    return text_starts_with(module->name, "libc.") || text_starts_with(module->name, "libc-") ||
           text_starts_with(module->name, "libpthread") ||
           text_starts_with(module->name, "ld-musl") ||
           runtime_frame_support(input->interpreter->walker)->is_own_file(module->path);
}

static bool runs_frames(const struct native_frame *native)
{
    return native->role == NATIVE_EVALUATOR || native->role == NATIVE_COMPILED;
}

static enum native_role role_of_jit(const struct work *work)
{
    const struct merge_room *room = work->room;
    enum native_role callee = room->natives.count ? ARRAY_LAST(room->natives).role : NATIVE_FOREIGN;
    /* Each evaluator may be called through a stub that has its function's name. And some
     * JITs run whole chains of calls within one evaluator. */
    if (callee == NATIVE_EVALUATOR ||
        runtime_frame_support(work->input->interpreter->walker)->has_lineless_jit)
        return NATIVE_INTERPRETER;
    bool is_own = room->natives.count
                      ? work->input->interpreter->has_own_jit && callee == NATIVE_INTERPRETER
                      : work->input->is_in_own_jit;
    return is_own ? NATIVE_COMPILED : NATIVE_FOREIGN;
}

/* An interpreter's compiled code makes no frame, so a walk through it skips its evaluator. */
static void push_native(struct work *work, struct native_frame native)
{
    struct merge_room *room = work->room;
    if (native.role == NATIVE_EVALUATOR && room->natives.count &&
        ARRAY_LAST(room->natives).role == NATIVE_COMPILED) {
        ARRAY_LAST(room->natives).role = NATIVE_INTERPRETER;
        work->evaluators--;
    }
    work->evaluators += runs_frames(&native);
    ARRAY_PUSH(room->natives, native);
}

static bool begins_coroutine(const struct work *work, const struct module *module)
{
    const struct frame_support *support = runtime_frame_support(work->input->interpreter->walker);
    return support->switches_stacks && work->input->stack->is_whole &&
           work->evaluators >= work->entries && support->switches_stacks(module->path);
}

/* False if the chain ends before it. */
static bool add_native(struct work *work, uint64_t address)
{
    const struct merge_input *input = work->input;
    struct native_frame native = {address, NATIVE_INTERPRETER};
    struct frame frame;
    if (spans_have(&input->interpreter->evaluator, address - input->bias)) {
        native.role = NATIVE_EVALUATOR;
    } else if (!is_interpreter(input, address)) {
        if (!task_history_translate(input->history, input->origin, PERF_RECORD_MISC_USER, address,
                                    &frame))
            return false;
        if (begins_coroutine(work, frame.module)) {
            work->end = CHAIN_WHOLE;
            return false;
        }
        native.role = frame.module->identity.kind == MODULE_JIT      ? role_of_jit(work)
                      : only_starts_interpreter(input, frame.module) ? NATIVE_STARTUP
                                                                     : NATIVE_FOREIGN;
    }
    push_native(work, native);
    return true;
}

const uint64_t *merge_begin_chain(struct merge_room *room, const struct sample *sample)
{
    const uint64_t *word = sample->chain;
    const uint64_t *end = word + sample->chain_length;
    room->mark = room->chain.count = 0;
    for (; word < end && *word != (uint64_t)PERF_CONTEXT_USER && !chain_word_ends(*word); word++)
        if (sample->mode == PERF_RECORD_MISC_KERNEL)
            ARRAY_PUSH(room->chain, *word);
    return word;
}

/* Sorts out the user's part. */
static void read_chain(struct work *work, const uint64_t *word, const uint64_t *end)
{
    for (bool is_exact = false; word < end && !chain_word_ends(*word); word++) {
        if (*word != (uint64_t)PERF_CONTEXT_USER && !add_native(work, *word - !is_exact))
            return;
        is_exact = *word == (uint64_t)PERF_CONTEXT_USER;
    }
    work->end = word < end ? *word : CHAIN_UNPROVEN;
}

void merge_add_word(struct merge_room *room, uint64_t mark, uint64_t word)
{
    if (mark != room->mark)
        ARRAY_PUSH(room->chain, mark);
    else if (mark == (uint64_t)PERF_CONTEXT_USER)
        word++; /* only the first after a mark is taken as it is */
    room->mark = mark;
    ARRAY_PUSH(room->chain, word);
}

void merge_end_chain(struct merge_room *room, uint64_t end, struct sample *sample)
{
    ARRAY_PUSH(room->chain, end);
    sample->chain = room->chain.items;
    sample->chain_length = room->chain.count;
}

void merge_name_leaf(const struct named_stack *stack, struct sample *sample)
{
    sample->mode = MODE_NAMED;
    sample->ip = stack->frames[0].word;
    sample->precise = false;
}

/* Those that one evaluator runs, or `all` that are left. */
static void add_named_frames(struct work *work, bool all)
{
    const struct named_stack *stack = work->input->stack;
    while (work->next < stack->count) {
        merge_add_word(work->room, CHAIN_NAMED, stack->frames[work->next].word);
        if (stack->frames[work->next++].is_entry && !all)
            return;
    }
}

/* How many of the innermost evaluators have no frame yet, or none any more. Negative if the two
 * stacks do not fit, as when a walk by frame pointers has skipped some. */
static ptrdiff_t count_idle_evaluators(const struct work *work)
{
    const struct named_stack *stack = work->input->stack;
    ptrdiff_t idle = (ptrdiff_t)work->evaluators - (ptrdiff_t)work->entries;
    if (work->end == CHAIN_CUT || (work->end == CHAIN_WHOLE && !stack->is_whole))
        return stack->is_whole ? MAX(idle, 0) : 0;
    return stack->is_whole ? idle : -1;
}

static bool is_shown(const struct native_frame *native)
{
    return native->role == NATIVE_FOREIGN || native->role == NATIVE_STARTUP;
}

/* What called the outermost named frame matters only in a program that has the interpreter built
 * in. */
static bool has_host(const struct merge_room *room, size_t first)
{
    while (first < room->natives.count && room->natives.items[first].role != NATIVE_FOREIGN)
        first++;
    return first < room->natives.count;
}

/* Returns the mark that ends the chain. */
static uint64_t add_user_part(struct work *work, bool starts_interpreted)
{
    const struct named_stack *stack = work->input->stack;
    const struct native_frame *natives = work->room->natives.items;
    size_t count = work->room->natives.count;
    size_t at = 0;
    for (; at < count && is_shown(&natives[at]); at++)
        if (!starts_interpreted)
            merge_add_word(work->room, PERF_CONTEXT_USER, natives[at].address);
    if (at == count && !starts_interpreted)
        ARRAY_PUSH(work->room->chain, CHAIN_GAP);
    ptrdiff_t idle = count_idle_evaluators(work);
    for (; idle >= 0 && at < count && work->next < stack->count; at++) {
        if (runs_frames(&natives[at]) && idle)
            idle--;
        else if (runs_frames(&natives[at]))
            add_named_frames(work, false);
        else if (is_shown(&natives[at]) && (work->next || !starts_interpreted))
            merge_add_word(work->room, PERF_CONTEXT_USER, natives[at].address);
    }
    add_named_frames(work, true);
    if (!stack->is_whole || idle < 0 || !has_host(work->room, at))
        return stack->is_whole ? CHAIN_WHOLE : CHAIN_CUT;
    for (; at < count; at++)
        if (is_shown(&natives[at]))
            merge_add_word(work->room, PERF_CONTEXT_USER, natives[at].address);
    return work->end;
}

void merge_frames(struct merge_room *room, const struct merge_input *input, struct sample *sample)
{
    struct work work = {room, input, .end = CHAIN_UNPROVEN};
    bool in_user = sample->mode == PERF_RECORD_MISC_USER;
    bool starts_interpreted =
        in_user && (input->is_in_own_jit || is_interpreter(input, sample->ip));
    for (size_t i = 0; i < input->stack->count; i++)
        work.entries += input->stack->frames[i].is_entry || i + 1 == input->stack->count;
    room->natives.count = 0;
    if (sample->chain_length) {
        read_chain(&work, merge_begin_chain(room, sample), sample->chain + sample->chain_length);
        /* After a precise address, the thread may have gone back to the interpreter. */
        if (in_user && !starts_interpreted &&
            !(room->natives.count && is_shown(room->natives.items)))
            merge_add_word(room, PERF_CONTEXT_USER, sample->ip);
        merge_end_chain(room, add_user_part(&work, starts_interpreted), sample);
    }
    if (starts_interpreted)
        merge_name_leaf(input->stack, sample);
}

void merge_room_free(struct merge_room *room)
{
    ARRAY_FREE(room->natives);
    ARRAY_FREE(room->chain);
}
