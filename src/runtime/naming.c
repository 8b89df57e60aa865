#include "runtime/naming.h"

#include "runtime/runtime.h"

static const struct frame_support *turn_to(struct naming *naming, enum walker walker)
{
    naming->runtime = runtime_of_walker(walker);
    const struct frame_support *support = naming->runtime->frames;
    if (!naming->all_codes[walker] && support->open_codes)
        naming->all_codes[walker] = support->open_codes();
    naming->codes = naming->all_codes[walker];
    return support;
}

const struct module *naming_function(struct naming *naming, const char *file, const char *name,
                                     uint32_t first_line)
{
    const struct module *function = modules_intern_function(
        naming->modules, naming->runtime->object, file, *name ? name : "[unknown]", first_line);
    uint64_t last_word = task_history_last_word(naming->history);
    /* A word keeps its module. */
    if (task_history_name_frame(naming->history, (struct frame){function, 0}) > last_word)
        naming->function_bytes += module_bytes(function);
    return function;
}

void naming_add(struct naming *naming, const struct module *function, uint32_t line)
{
    ARRAY_PUSH(naming->words,
               task_history_name_frame(naming->history, (struct frame){function, line}));
}

const struct code_head *naming_description(const struct naming *naming, uint64_t id)
{
    uint32_t found = TABLE_FIND(naming->descriptions, &id);
    return found == NO_ID ? NULL : naming->descriptions.items[found].head;
}

void naming_take_code(struct naming *naming, const struct code_head *code, size_t size)
{
    const struct frame_support *support = turn_to(naming, code->walker);
    if (support->add_code) {
        support->add_code(naming, code);
    } else if (!naming_description(naming, code->id)) {
        uint32_t id = TABLE_ADD(naming->descriptions, &(uint64_t){code->id});
        naming->descriptions.items[id].head = arena_copy(&naming->arena, code, size);
    }
}

static void take_words(const struct naming *naming, size_t first, size_t count, bool is_entry,
                       struct named_stack *named)
{
    named->is_whole &= count <= MOST_NAMED_FRAMES - named->count;
    for (size_t i = 0; i < count && named->count < MOST_NAMED_FRAMES; i++) {
        named->frames[named->count].word = naming->words.items[first + i];
        named->frames[named->count++].is_entry = false;
    }
    if (is_entry && named->count)
        named->frames[named->count - 1].is_entry = true;
}

static bool name_frame(struct naming *naming, const struct frame_support *support,
                       const struct runtime_frame *frame, struct named_stack *named)
{
    struct frame_key key = {frame->code, frame->offset, frame->mark,
                            support->has_shared_ids ? 0 : naming->process_serial, support->walker};
    uint32_t id = TABLE_FIND(naming->frames, &key);
    if (id != NO_ID) {
        const struct named_frame *known = &naming->frames.items[id];
        take_words(naming, known->first, known->count, frame->is_entry, named);
        return true;
    }
    size_t first = naming->words.count;
    enum naming_result result = frame->code ? support->name_frame(naming, frame) : NAMING_FAILED;
    if (result != NAMING_DONE && result != NAMING_FOR_NOW) {
        naming->words.count = first;
        naming_add(naming, naming_function(naming, "", "", 0), 0);
    }
    size_t count = naming->words.count - first;
    take_words(naming, first, count, frame->is_entry, named);
    if (result == NAMING_DONE) {
        id = TABLE_ADD(naming->frames, &key);
        naming->frames.items[id] = (struct named_frame){key, (uint32_t)first, (uint32_t)count};
    } else {
        naming->words.count = first;
    }
    return result != NAMING_FORGOTTEN;
}

bool naming_name_stack(struct naming *naming, const struct interpreter *interpreter,
                       const struct runtime_stack *stack, const struct sample_origin *origin,
                       struct named_stack *named)
{
    const struct frame_support *support = turn_to(naming, interpreter->walker);
    naming->interpreter = interpreter;
    naming->bias = stack->bias;
    naming->process_serial = origin->process_serial;
    naming->is_late = stack->is_late;
    naming->memory.pid = origin->pid;
    naming->memory.tid = origin->tid;
    named->count = 0;
    named->is_whole = stack->is_whole;
    for (size_t i = 0; i < stack->count; i++)
        if (!name_frame(naming, support, &stack->frames[i], named))
            return false;
    return true;
}

size_t naming_bytes(const struct naming *naming)
{
    /* The history has a frame for about every second of ours. */
    size_t bytes = TABLE_BYTES(naming->frames) * 3 / 2 + ARRAY_BYTES(naming->words) +
                   TABLE_BYTES(naming->descriptions) + naming->arena.bytes + naming->function_bytes;
    for (enum walker walker = 0; walker < WALKER_COUNT; walker++)
        if (naming->all_codes[walker])
            bytes += runtime_frame_support(walker)->codes_bytes(naming->all_codes[walker]);
    return bytes;
}

void naming_forget(struct naming *naming)
{
    for (enum walker walker = 0; walker < WALKER_COUNT; walker++) {
        if (naming->all_codes[walker])
            runtime_frame_support(walker)->close_codes(naming->all_codes[walker]);
        naming->all_codes[walker] = NULL;
    }
    TABLE_FREE(naming->frames);
    ARRAY_FREE(naming->words);
    TABLE_FREE(naming->descriptions);
    arena_free(&naming->arena);
    naming->function_bytes = 0;
    task_history_forget_names(naming->history);
}
