#include "python/python.h"

#include <errno.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "base/clock.h"

/* A stack is read in the sample's own interrupt, but a host may stop a virtual CPU in between. */
#define FURTHEST_NS (NS_PER_MS / 4)

enum { SMALLEST_RING = 1024 * 1024, RING_BYTES_A_CPU = 256 * 1024 };

struct python *python_open(struct task_history *history, struct modules *modules,
                           const struct symbol_sources *sources)
{
    struct python *python = memory_zeroed(1, sizeof *python);
    python_finder_open(&python->finder, sources);
    python->functions = (struct python_functions){.history = history, .modules = modules};
    return python;
}

void python_close(struct python *python)
{
    if (!python)
        return;
    python_finder_close(&python->finder);
    if (python->probe)
        python_functions_close(&python->functions);
    python_probe_close(python->probe);
    ARRAY_FREE(python->words);
    ARRAY_FREE(python->stacks);
    loom_free(&python->loom);
    free(python);
}

static unsigned long version_number(const char *text)
{
    unsigned long number = 0;
    for (int part = 0; part < 3; part++) {
        char *end;
        number = number * 1000 + strtoul(text, &end, 10) % 1000;
        text = *end == '.' ? end + 1 : "";
    }
    return number;
}

/* From 5.19 on, reading user memory in an interrupt could wait for a lock that the interrupted code
 * holds. 6.4 mended that, and 6.1.36 has the mend. Debian's release is always N.N.0. */
bool python_kernel_is_safe(const char *release, const char *version)
{
    const char *debian = strstr(version, "Debian ");
    unsigned long number = version_number(debian ? debian + strlen("Debian ") : release);
    return number < 5019000 || (number >= 6001036 && number < 6002000) || number >= 6004000;
}

struct python_probe *python_load(const struct python *python, struct error *error)
{
    struct utsname names = {0};
    size_t most_bytes = MIN((size_t)get_nprocs() * RING_BYTES_A_CPU,
                            python->finder.sources.budget.python_bytes / 2);
    size_t ring_bytes = SMALLEST_RING;
    while (2 * ring_bytes <= most_bytes)
        ring_bytes *= 2;
    uname(&names);
    if (python_kernel_is_safe(names.release, names.version))
        return python_probe_open(ring_bytes, error);
    error_set(error, false, ENOTSUP,
              "reading them can lock up Linux %s, so use 6.1.36, or 6.4 or later", names.release);
    return NULL;
}

void python_use(struct python *python, struct python_probe *probe)
{
    python->probe = probe;
    python->finder.is_refused = !probe;
    if (probe)
        python_functions_open(&python->functions, python->functions.history,
                              python->functions.modules);
    python_finder_update(&python->finder, probe);
}

static void take_record(void *context, const void *record, size_t size)
{
    struct python *python = context;
    const struct python_stack *stack = record;
    if (stack->kind == PYTHON_CODE) {
        python_functions_add(&python->functions, record);
        return;
    }
    ARRAY_PUSH(python->stacks,
               (struct kept_stack){stack->tid, (uint32_t)python->words.count, stack->begin_ns});
    ARRAY_APPEND(python->words, (const uint64_t *)record, size / sizeof(uint64_t));
}

static int by_thread_and_time(const void *left, const void *right)
{
    const struct kept_stack *one = left;
    const struct kept_stack *other = right;
    return one->tid != other->tid ? COMPARE(one->tid, other->tid)
                                  : COMPARE(one->begin_ns, other->begin_ns);
}

bool python_begin_round(struct python *python)
{
    size_t before = python->stacks.count;
    if (python->probe)
        python_probe_take(python->probe, take_record, python);
    if (python->stacks.count != before)
        ARRAY_SORT(python->stacks, by_thread_and_time);
    return python_finder_update(&python->finder, python->probe);
}

static const struct python_stack *stack_at(const struct python *python, size_t index)
{
    return (const void *)(python->words.items + python->stacks.items[index].at);
}

static void keep_since(struct python *python, uint64_t time_ns)
{
    __typeof__(python->words) words = {0};
    size_t kept = 0;
    for (size_t i = 0; i < python->stacks.count; i++) {
        const struct python_stack *stack = stack_at(python, i);
        size_t size = offsetof(struct python_stack, frames) + stack->count * sizeof *stack->frames;
        if (stack->end_ns < time_ns)
            continue;
        python->stacks.items[kept++] =
            (struct kept_stack){stack->tid, (uint32_t)words.count, stack->begin_ns};
        ARRAY_APPEND(words, (const uint64_t *)stack, size / sizeof(uint64_t));
    }
    python->stacks.count = kept;
    python->words.count = 0;
    ARRAY_APPEND(python->words, words.items, words.count);
    ARRAY_FREE(words);
}

void python_end_round(struct python *python, bool settled)
{
    size_t budget_bytes = MAX(python->finder.sources.budget.python_bytes, SMALLEST_RING);
    if (python->stacks.count &&
        (settled || python->words.count * sizeof *python->words.items > budget_bytes / 2))
        keep_since(python, python->round_began_ns - FURTHEST_NS);
    if (python->probe && python_functions_bytes(&python->functions) > budget_bytes / 2) {
        python_probe_forget_code(python->probe);
        python_functions_clear(&python->functions);
    }
}

const struct python_stack *python_stack_of(const struct python *python, const struct sample *sample)
{
    enum { EVENTS_AT_ONCE = 3 };
    uint32_t tid = (uint32_t)sample->tid;
    size_t after = ARRAY_PARTITION(
        python->stacks, each, each->tid != tid ? each->tid < tid : each->begin_ns <= sample->time);
    const struct python_stack *nearest = NULL;
    uint64_t least_ns = FURTHEST_NS;
    /* Events that tick together have a stack each, and not all of them take the callers. */
    for (size_t i = after - MIN(after, EVENTS_AT_ONCE);
         i < MIN(after + EVENTS_AT_ONCE, python->stacks.count); i++) {
        const struct python_stack *stack = stack_at(python, i);
        uint64_t distance_ns = i < after ? sample->time - MIN(sample->time, stack->end_ns)
                                         : stack->begin_ns - sample->time;
        if (stack->tid == tid && distance_ns < least_ns &&
            !(stack->is_only_leaf && sample->chain_length)) {
            nearest = stack;
            least_ns = distance_ns;
        }
    }
    return nearest;
}

bool python_add_frames(struct python *python, const struct python_stack *stack,
                       const struct sample_origin *origin, struct sample *sample)
{
    struct named_stack *named = &python->named;
    named->count = 0;
    named->is_whole = stack->is_whole;
    for (size_t i = 0; i < stack->count; i++) {
        if (!python_functions_word(&python->functions, &stack->frames[i],
                                   &named->frames[named->count].word))
            return false;
        named->frames[named->count].is_entry = stack->frames[i].is_entry;
        named->count += named->frames[named->count].word != 0;
    }
    struct weaving weaving = {python->functions.history, origin,
                              &python->finder.interpreters.items[stack->interpreter], stack->bias,
                              named};
    if (named->count)
        weave(&python->loom, &weaving, sample);
    return named->count > 0;
}
