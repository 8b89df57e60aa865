#include "python/weave.h"

#include "base/text.h"

/* One sample on its way. */
struct work {
    struct loom *loom;
    const struct weaving *weaving;
    uint64_t mark;     /* under which the last word was added */
    size_t next;       /* of the Python frames */
    size_t evaluators; /* among the native frames */
    uint64_t end;      /* of the native chain */
};

static bool is_interpreter(const struct weaving *weaving, uint64_t address)
{
    return spans_have(&weaving->interpreter->code, address - weaving->bias);
}

static bool only_starts_python(const struct module *module)
{
    return text_starts_with(module->name, "libc.") || text_starts_with(module->name, "libc-") ||
           text_starts_with(module->name, "libpthread") ||
           text_starts_with(module->name, "ld-musl") || interpreter_has_its_name(module->path);
}

/* False if it is no address of code. */
static bool add_native(struct work *work, uint64_t address)
{
    const struct weaving *weaving = work->weaving;
    struct loom *loom = work->loom;
    struct native_frame native = {address, NATIVE_INTERPRETER};
    struct frame frame;
    if (spans_have(&weaving->interpreter->evaluator, address - weaving->bias)) {
        native.role = NATIVE_EVALUATOR;
        work->evaluators++;
    } else if (!is_interpreter(weaving, address)) {
        if (!task_history_translate(weaving->history, weaving->origin, PERF_RECORD_MISC_USER,
                                    address, &frame))
            return false;
        /* With -X perf, each evaluator is called through a stub that has its function's name. */
        if (frame.module->identity.kind != MODULE_JIT || !loom->natives.count ||
            ARRAY_LAST(loom->natives).role != NATIVE_EVALUATOR)
            native.role = only_starts_python(frame.module) ? NATIVE_STARTUP : NATIVE_FOREIGN;
    }
    ARRAY_PUSH(loom->natives, native);
    return true;
}

/* Copies the kernel's part, and sorts out the user's. */
static void read_chain(struct work *work, const struct sample *sample)
{
    const uint64_t *word = sample->chain;
    const uint64_t *end = word + sample->chain_length;
    for (; word < end && *word != (uint64_t)PERF_CONTEXT_USER && !chain_word_ends(*word); word++)
        if (sample->mode == PERF_RECORD_MISC_KERNEL)
            ARRAY_PUSH(work->loom->chain, *word);
    for (bool is_exact = false; word < end && !chain_word_ends(*word); word++) {
        if (*word != (uint64_t)PERF_CONTEXT_USER && !add_native(work, *word - !is_exact))
            return;
        is_exact = *word == (uint64_t)PERF_CONTEXT_USER;
    }
    work->end = word < end ? *word : CHAIN_UNPROVEN;
}

static void add_word(struct work *work, uint64_t mark, uint64_t word)
{
    if (mark != work->mark)
        ARRAY_PUSH(work->loom->chain, mark);
    else if (mark == (uint64_t)PERF_CONTEXT_USER)
        word++; /* only the first after a mark is taken as it is */
    work->mark = mark;
    ARRAY_PUSH(work->loom->chain, word);
}

/* Those that one evaluator runs, or `all` that are left. */
static void add_python_frames(struct work *work, bool all)
{
    const struct named_stack *stack = work->weaving->stack;
    while (work->next < stack->count) {
        add_word(work, CHAIN_NAMED, stack->frames[work->next].word);
        if (stack->frames[work->next++].is_entry && !all)
            return;
    }
}

/* How many of the innermost evaluators have no frame yet, or none any more. Negative if the two
 * stacks do not fit, as when a walk by frame pointers has skipped some. */
static ptrdiff_t count_idle_evaluators(const struct work *work)
{
    const struct named_stack *stack = work->weaving->stack;
    ptrdiff_t idle = (ptrdiff_t)work->evaluators;
    for (size_t i = 0; i < stack->count; i++)
        idle -= stack->frames[i].is_entry || i + 1 == stack->count;
    if (work->end == CHAIN_CUT || (work->end == CHAIN_WHOLE && !stack->is_whole))
        return stack->is_whole ? MAX(idle, 0) : 0;
    return stack->is_whole ? idle : -1;
}

static bool is_shown(const struct native_frame *native)
{
    return native->role == NATIVE_FOREIGN || native->role == NATIVE_STARTUP;
}

/* What called the outermost Python frame matters only in a program that has Python built in. */
static bool has_host(const struct loom *loom, size_t first)
{
    while (first < loom->natives.count && loom->natives.items[first].role != NATIVE_FOREIGN)
        first++;
    return first < loom->natives.count;
}

/* Returns the mark that ends the chain. */
static uint64_t add_user_part(struct work *work, bool starts_in_python)
{
    const struct named_stack *stack = work->weaving->stack;
    const struct native_frame *natives = work->loom->natives.items;
    size_t count = work->loom->natives.count;
    size_t at = 0;
    for (; at < count && is_shown(&natives[at]); at++)
        if (!starts_in_python)
            add_word(work, PERF_CONTEXT_USER, natives[at].address);
    if (at == count && !starts_in_python)
        ARRAY_PUSH(work->loom->chain, CHAIN_GAP);
    ptrdiff_t idle = count_idle_evaluators(work);
    for (; idle >= 0 && at < count && work->next < stack->count; at++) {
        if (natives[at].role == NATIVE_EVALUATOR && idle)
            idle--;
        else if (natives[at].role == NATIVE_EVALUATOR)
            add_python_frames(work, false);
        else if (is_shown(&natives[at]) && (work->next || !starts_in_python))
            add_word(work, PERF_CONTEXT_USER, natives[at].address);
    }
    add_python_frames(work, true);
    if (!stack->is_whole || idle < 0 || !has_host(work->loom, at))
        return stack->is_whole ? CHAIN_WHOLE : CHAIN_CUT;
    for (; at < count; at++)
        if (is_shown(&natives[at]))
            add_word(work, PERF_CONTEXT_USER, natives[at].address);
    return work->end;
}

void weave(struct loom *loom, const struct weaving *weaving, struct sample *sample)
{
    struct work work = {loom, weaving, .end = CHAIN_UNPROVEN};
    bool in_user = sample->mode == PERF_RECORD_MISC_USER;
    bool starts_in_python = in_user && is_interpreter(weaving, sample->ip);
    loom->natives.count = loom->chain.count = 0;
    if (sample->chain_length) {
        read_chain(&work, sample);
        /* After a precise address, the thread may have gone back to the interpreter. */
        if (in_user && !starts_in_python && !(loom->natives.count && is_shown(loom->natives.items)))
            add_word(&work, PERF_CONTEXT_USER, sample->ip);
        uint64_t end = add_user_part(&work, starts_in_python);
        ARRAY_PUSH(loom->chain, end);
        sample->chain = loom->chain.items;
        sample->chain_length = loom->chain.count;
    }
    if (starts_in_python) {
        sample->mode = MODE_NAMED;
        sample->ip = weaving->stack->frames[0].word;
        sample->precise = false;
    }
}

void loom_free(struct loom *loom)
{
    ARRAY_FREE(loom->natives);
    ARRAY_FREE(loom->chain);
}
