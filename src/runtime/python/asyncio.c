#include "runtime/python/asyncio.h"

#include "runtime/python/coroutines.h"

/* A task takes about twice as many reads as the usual limit is meant for. */
enum { WORD = 8, MOST_TASKS = MOST_TASKS_A_LOOK / 2, FIRST_WITH_LISTS = 14 };

/* Of the look's state. */
enum {
    MODULES,          /* the dict of them */
    MODULES_SEARCHED, /* its size when it last lacked asyncio */
    TASK_SET,
    COROUTINE_OFFSET, /* in a task */
    LIST_OFFSET,      /* in a thread's state */
    NEXT_THREAD,
    NEXT_NODE,
    LOOKS_SO_FAR, /* in this pass over the lists */
    LOOKS_A_PASS,
};

static uint64_t main_interpreter(const struct task_look *look, const struct python_heap *heap)
{
    enum { MOST_INTERPRETERS = 256 };
    uint64_t next =
        process_word(heap->memory, look->interpreter->root + heap->layout.runtime_interpreter);
    uint64_t last = 0;
    for (int i = 0; next && i < MOST_INTERPRETERS; i++) {
        last = next;
        next = process_word(heap->memory, last + heap->layout.interpreter_next);
    }
    return last;
}

/* Its place in the interpreter's state changes with each version. */
static uint64_t find_modules(const struct python_heap *heap, uint64_t interpreter)
{
    enum { FURTHEST = 8192, FIRST_ENTRIES = 4 };
    for (uint64_t offset = 0; interpreter && offset < FURTHEST; offset += WORD) {
        uint64_t dict = process_word(heap->memory, interpreter + offset);
        if (python_is_a(heap, dict, "dict") &&
            python_is_a(heap, python_dict_find(heap, dict, "builtins", FIRST_ENTRIES), "module"))
            return dict;
    }
    return 0;
}

/* The set of weak references to all tasks; or 0. */
static uint64_t find_set(struct task_look *look, const struct python_heap *heap)
{
    enum { MODULE_DICT = 16, MOST_MODULES = 8192, MOST_NAMES = 256 };
    uint64_t *state = look->state;
    if (!python_is_a(heap, state[MODULES], "dict"))
        state[MODULES] = find_modules(heap, main_interpreter(look, heap));
    uint64_t size = python_dict_size(heap, state[MODULES]);
    if (!state[MODULES] || size == state[MODULES_SEARCHED])
        return 0;
    uint64_t module = python_dict_find(heap, state[MODULES], "asyncio.tasks", MOST_MODULES);
    state[MODULES_SEARCHED] = module ? 0 : size;
    uint64_t weak_set =
        python_dict_find(heap, python_word(heap, module, MODULE_DICT),
                         heap->layout.minor >= 12 ? "_scheduled_tasks" : "_all_tasks", MOST_NAMES);
    return python_member(heap, weak_set, "set");
}

/* Its place has changed even within a version. A task that is written in Python has no fixed one.
 */
static uint64_t coroutine_of(struct task_look *look, const struct python_heap *heap, uint64_t task)
{
    enum { NEAREST = 96, FURTHEST = 168 };
    uint64_t *known = &look->state[COROUTINE_OFFSET];
    uint64_t coroutine = *known ? python_word(heap, task, *known) : 0;
    if (python_is_a(heap, coroutine, "coroutine"))
        return coroutine;
    coroutine = python_member(heap, task, "coroutine");
    for (uint64_t offset = NEAREST; coroutine && offset <= FURTHEST; offset += WORD)
        if (python_is_a(heap, task, "_asyncio.Task") &&
            python_word(heap, task, offset) == coroutine)
            *known = offset;
    return coroutine;
}

static void look_in_set(struct task_look *look, const struct python_heap *heap)
{
    enum { SET_SIZE = 24, SET_MASK = 32, SET_TABLE = 40, ENTRY_BYTES = 16, REFERENT = 16 };
    enum { MOST_SLOTS = 4096, LARGEST_MASK = 1 << 28 };
    uint64_t *set = &look->state[TASK_SET];
    if (!python_is_a(heap, *set, "set") && !(*set = find_set(look, heap)))
        return;
    uint64_t size = python_word(heap, *set, SET_SIZE);
    uint64_t mask = python_word(heap, *set, SET_MASK);
    uint64_t table = python_word(heap, *set, SET_TABLE);
    if (!size || size > mask || mask > LARGEST_MASK)
        return;
    struct task_choice choice =
        task_choice_among(look, mask + 1, MIN((mask + 1) * MOST_TASKS / size, MOST_SLOTS));
    uint64_t slot;
    size_t taken = 0;
    for (double weight;
         taken < 2 * (size_t)MOST_TASKS && task_choice_next(&choice, &slot, &weight);) {
        uint64_t reference = process_word(heap->memory, table + slot * ENTRY_BYTES);
        if (!python_is_a(heap, reference, "weakref") &&
            !python_is_a(heap, reference, "weakref.ReferenceType"))
            continue;
        taken++;
        coroutines_take(look, heap,
                        coroutine_of(look, heap, python_word(heap, reference, REFERENT)), weight);
    }
}

/* From 3.14 on, each thread has a ring of its tasks. A node has the next and the previous. */

enum { COROUTINE_TO_NODE = 24, MOST_NODES = 2048 };

static uint64_t next_node(const struct python_heap *heap, uint64_t node)
{
    uint64_t next = process_word(heap->memory, node);
    return next > UINT16_MAX && process_word(heap->memory, next + WORD) == node ? next : 0;
}

static uint64_t find_list(const struct python_heap *heap, uint64_t thread)
{
    enum { NEAREST = 768, FURTHEST = 1024 };
    for (uint64_t offset = NEAREST; offset < FURTHEST; offset += WORD) {
        uint64_t node = next_node(heap, thread + offset);
        if (node && node != thread + offset &&
            python_is_a(heap, process_word(heap->memory, node - COROUTINE_TO_NODE), "coroutine"))
            return offset;
    }
    return 0;
}

/* Goes on where the last look has stopped, and returns how many coroutines it has listed. */
static size_t list_coroutines(struct task_look *look, const struct python_heap *heap,
                              uint64_t coroutines[MOST_NODES])
{
    uint64_t *state = look->state;
    uint64_t resumed = state[NEXT_THREAD];
    uint64_t thread =
        process_word(heap->memory, main_interpreter(look, heap) + heap->layout.interpreter_thread);
    size_t count = 0;
    state[NEXT_THREAD] = 0;
    for (int i = 0; thread && i < PYTHON_MOST_THREADS;
         i++, thread = process_word(heap->memory, thread + heap->layout.thread_next)) {
        if (!state[LIST_OFFSET])
            state[LIST_OFFSET] = find_list(heap, thread);
        if (!state[LIST_OFFSET] || (resumed && thread != resumed))
            continue;
        uint64_t head = thread + state[LIST_OFFSET];
        uint64_t node = resumed ? state[NEXT_NODE] : head;
        resumed = 0;
        while ((node = next_node(heap, node)) && node != head) {
            coroutines[count++] = process_word(heap->memory, node - COROUTINE_TO_NODE);
            if (count == MOST_NODES) {
                state[NEXT_THREAD] = thread;
                state[NEXT_NODE] = node;
                return count;
            }
        }
    }
    return count;
}

/* A long list takes several looks, and then each task stands for as many. */
static void look_in_lists(struct task_look *look, const struct python_heap *heap)
{
    uint64_t coroutines[MOST_NODES];
    uint64_t *state = look->state;
    size_t count = list_coroutines(look, heap, coroutines);
    state[LOOKS_SO_FAR]++;
    if (!state[NEXT_THREAD]) {
        state[LOOKS_A_PASS] = state[LOOKS_SO_FAR];
        state[LOOKS_SO_FAR] = 0;
    }
    double looks = (double)MAX(state[LOOKS_A_PASS], state[LOOKS_SO_FAR]);
    struct task_choice choice =
        task_choice_among(look, count, looks > 1 ? MOST_TASKS / 4 : MOST_TASKS);
    uint64_t place;
    for (double weight; task_choice_next(&choice, &place, &weight);)
        coroutines_take(look, heap, coroutines[place], weight * looks);
}

void asyncio_look(struct task_look *look)
{
    struct python_heap heap = {.memory = look->memory};
    memcpy(&heap.layout, look->interpreter->layout, sizeof heap.layout);
    if (heap.layout.minor >= FIRST_WITH_LISTS)
        look_in_lists(look, &heap);
    else
        look_in_set(look, &heap);
}
