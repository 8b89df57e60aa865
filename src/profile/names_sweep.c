/* Frees the names that nothing refers to. Those that stay keep their ids. */
#include "profile/inlining.h"

struct marks {
    struct names *names;
    bool *strings, *functions, *lines, *chains, *answers;
};

void names_pin(struct names *names, enum pin_kind kind, uint64_t id)
{
    struct pin pin = {{kind, id}};
    (void)TABLE_INTERN(names->pins, &pin.key);
}

size_t names_bytes(const struct names *names)
{
    return pool_bytes(&names->strings) + SWEPT_TABLE_BYTES(names->functions) +
           SWEPT_TABLE_BYTES(names->lines) + TABLE_BYTES(names->answers) +
           TABLE_BYTES(names->file_names) + pool_bytes(&names->chains) +
           symbolizer_released_bytes(names->symbolizer);
}

static void mark_function(const struct marks *marks, uint32_t id)
{
    const struct function *function = &marks->names->functions.items[id];
    marks->functions[id] = true;
    marks->strings[function->key.object] = marks->strings[function->key.symbol] = true;
    if (function->shown)
        marks->strings[function->shown - 1] = true;
    if (function->module)
        symbolizer_keep(function->module);
}

static void mark_line(const struct marks *marks, uint32_t id)
{
    marks->lines[id] = marks->strings[marks->names->lines.items[id].key.file] = true;
}

static void mark_chain(const struct marks *marks, uint32_t id_plus_one)
{
    if (!id_plus_one || marks->chains[id_plus_one - 1])
        return;
    const struct pool_entry *entry = &marks->names->chains.entries.items[id_plus_one - 1];
    const struct inline_frame *frames = entry->data;
    marks->chains[id_plus_one - 1] = true;
    for (size_t i = 0; i < entry->size / sizeof *frames; i++) {
        mark_function(marks, frames[i].function);
        mark_line(marks, frames[i].line);
    }
}

static void mark_text(const struct marks *marks, const char *text)
{
    uint32_t id = pool_find_string(&marks->names->strings, text);
    if (id != NO_ID)
        marks->strings[id] = true;
}

static void mark_store(const struct marks *marks, const struct store *store)
{
    ARRAY_EACH(task, store->tasks) {
        mark_text(marks, task->key.comm);
        mark_text(marks, task->key.process_comm);
    }
    ARRAY_EACH(text, store->texts.entries)
        mark_text(marks, text->data);
    ARRAY_EACH(location, store->locations) {
        uint32_t answer = TABLE_FIND(marks->names->answers, &location->key);
        if (answer != NO_ID)
            marks->answers[answer] = true;
        if (location->key.module)
            symbolizer_keep(location->key.module);
        if (location->edition)
            mark_function(marks, location->function);
        mark_chain(marks, location->chain);
    }
}

static void mark_pin(const struct marks *marks, const struct pin *pin)
{
    if (pin->key.kind == PIN_FUNCTION)
        mark_function(marks, (uint32_t)pin->key.id);
    else if (pin->key.kind == PIN_LINE)
        mark_line(marks, (uint32_t)pin->key.id);
    else if (pin->key.kind == PIN_STRING)
        marks->strings[pin->key.id] = true;
    else
        symbolizer_keep((const struct module *)(uintptr_t)pin->key.id);
}

static void sweep_answers(const struct marks *marks)
{
    struct names *names = marks->names;
    __typeof__(names->answers) all = names->answers;
    memset(&names->answers, 0, sizeof names->answers);
    ARRAY_EACH(answer, all) {
        /* A question that is on its way needs its module. */
        if (answer->chain && !marks->answers[answer - all.items])
            continue;
        uint32_t id = TABLE_ADD(names->answers, &answer->key);
        names->answers.items[id] = *answer;
        symbolizer_keep(answer->key.module);
        mark_function(marks, answer->function);
        mark_chain(marks, answer->chain);
    }
    TABLE_FREE(all);
}

static void sweep_file_names(const struct marks *marks)
{
    struct names *names = marks->names;
    __typeof__(names->file_names) all = names->file_names;
    memset(&names->file_names, 0, sizeof names->file_names);
    ARRAY_EACH(name, all) {
        if (!name->shared && !marks->strings[name->first_file])
            continue;
        uint32_t id = TABLE_ADD(names->file_names, &name->key);
        names->file_names.items[id] = *name;
        marks->strings[name->key] = marks->strings[name->first_file] = true;
    }
    TABLE_FREE(all);
}

void names_sweep(struct names *names)
{
    AUTO_FREE bool *strings = memory_zeroed(names->strings.entries.count, sizeof(bool));
    AUTO_FREE bool *functions = memory_zeroed(names->functions.count, sizeof(bool));
    AUTO_FREE bool *lines = memory_zeroed(names->lines.count, sizeof(bool));
    AUTO_FREE bool *chains = memory_zeroed(names->chains.entries.count, sizeof(bool));
    AUTO_FREE bool *answers = memory_zeroed(names->answers.count, sizeof(bool));
    struct marks marks = {names, strings, functions, lines, chains, answers};
    mark_line(&marks, LINE_UNKNOWN);
    mark_line(&marks, LINE_LOADING);
    ARRAY_EACH(store, names->stores)
        mark_store(&marks, *store);
    ARRAY_EACH(pin, names->pins)
        mark_pin(&marks, pin);
    sweep_answers(&marks);
    sweep_file_names(&marks);
    SWEPT_TABLE_SWEEP(names->functions, functions);
    SWEPT_TABLE_SWEEP(names->lines, lines);
    pool_sweep(&names->chains, chains);
    pool_sweep(&names->strings, strings);
    symbolizer_sweep(names->symbolizer);
    names->sweeps++;
    names->swept_bytes = names_bytes(names);
}
