#include "profile/inlining.h"

#include <limits.h>

#include "base/text.h"

static uint32_t intern_line(struct names *names, const struct source_frame *frame)
{
    if (!frame->file)
        return LINE_UNKNOWN;
    struct source_line wanted = {
        .key = {pool_intern_string(&names->strings, frame->file), frame->line}};
    uint32_t base = pool_intern_string(&names->strings, text_base_name(frame->file));
    uint32_t id = TABLE_INTERN(names->file_names, &base);
    struct file_name *name = &names->file_names.items[id];
    name->first_file = name->first_file ? name->first_file : wanted.key.file;
    name->shared |= name->first_file != wanted.key.file;
    return SWEPT_TABLE_INTERN(names->lines, &wanted.key);
}

static void take_answer(void *context, const struct line_question *question,
                        const struct source_frame *frames, size_t count)
{
    struct names *names = context;
    struct frame frame = {question->module, question->offset};
    uint32_t id = TABLE_FIND(names->answers, &frame);
    if (id == NO_ID || names->answers.items[id].edition != question->edition)
        return;
    struct inline_frame chain[DEEPEST_INLINING] = {{.line = LINE_UNKNOWN}};
    for (size_t i = 0; i < count; i++) {
        chain[i].line = intern_line(names, &frames[i]);
        chain[i].first_line = frames[i].first_line;
        if (frames[i].function)
            chain[i].function = names_inlined(names, question->module, frames[i].function);
    }
    count = MAX(count, 1);
    chain[count - 1].function = names->answers.items[id].function;
    names->answers.items[id].chain =
        pool_intern(&names->chains, 0, chain, count * sizeof *chain) + 1;
}

bool inlining_update(struct names *names)
{
    return line_service_update(names->line_service, take_answer, names);
}

/* In `names->chains`, plus one; 0 while it is not known. */
static uint32_t find_or_ask(struct names *names, const struct location *location)
{
    struct frame frame = location->key;
    const struct module_symbols *symbols = symbolizer_find(frame.module);
    if (!symbols->edition || location->edition != symbols->edition + 1)
        return 0;
    uint32_t id = TABLE_INTERN(names->answers, &frame);
    struct line_answer *answer = &names->answers.items[id];
    if (answer->edition != symbols->edition) {
        *answer = (struct line_answer){frame, symbols->edition, location->function, 0};
        line_service_ask(
            names->line_service,
            (struct line_question){frame.module, frame.offset, symbols->pid, symbols->edition});
    }
    return answer->chain;
}

/* For code that is in no file. */
static uint32_t line_without_dwarf(struct names *names, struct frame frame)
{
    if (frame.module && frame.module->identity.kind == MODULE_FUNCTION && frame.offset)
        return intern_line(names, &(struct source_frame){.file = frame.module->path,
                                                         .line = (uint32_t)frame.offset});
    if (!frame.module || !frame.module->uses->dump)
        return LINE_UNKNOWN;
    const struct symtab *table = symbolizer_table(names->symbolizer, frame.module);
    const struct line_row *row = table ? symtab_find_line(table, frame.offset) : NULL;
    if (!row)
        return table ? LINE_UNKNOWN : LINE_LOADING;
    return intern_line(
        names, &(struct source_frame){.file = table->names.items + row->file, .line = row->line});
}

struct inline_chain inline_chain_at(struct names *names, struct location *location)
{
    const struct module *module = location->key.module;
    struct inline_frame alone = {names_resolve(names, location), LINE_LOADING, 0};
    if (!location->chain && module && module->identity.kind == MODULE_FILE) {
        location->chain = find_or_ask(names, location);
    } else if (!location->chain) {
        alone.line = line_without_dwarf(names, location->key);
        if (alone.line != LINE_LOADING)
            location->chain = pool_intern(&names->chains, 0, &alone, sizeof alone) + 1;
    }
    uint32_t id = location->chain ? location->chain - 1
                                  : pool_intern(&names->chains, 0, &alone, sizeof alone);
    const struct pool_entry *entry = &names->chains.entries.items[id];
    return (struct inline_chain){entry->data, entry->size / sizeof alone};
}

void inline_chain_assign(struct names *names, struct location *location, struct inline_chain chain)
{
    const struct module *module = location->key.module;
    location->edition = (module ? symbolizer_find(module)->edition : 0) + 1;
    location->function = chain.items[chain.count - 1].function;
    location->chain =
        pool_intern(&names->chains, 0, chain.items, chain.count * sizeof *chain.items) + 1;
}

uint32_t line_add(struct names *names, const char *file, uint32_t number)
{
    return intern_line(names, &(struct source_frame){.file = *file ? file : NULL, .line = number});
}

const char *line_file_name(struct names *names, uint32_t line)
{
    const char *path = pool_string(&names->strings, names->lines.items[line].key.file);
    const char *start = text_base_name(path);
    uint32_t base = pool_intern_string(&names->strings, start);
    uint32_t id = TABLE_FIND(names->file_names, &base);
    if (id == NO_ID || !names->file_names.items[id].shared || start == path)
        return start;
    const char *slash = memrchr(path, '/', (size_t)(start - 1 - path));
    return slash ? slash + 1 : path;
}

const char *line_name(struct names *names, uint32_t line)
{
    char text[2 * NAME_MAX + 16];
    if (line <= LINE_LOADING)
        return line_file_name(names, line);
    text_format(text, sizeof text, "%s:%u", line_file_name(names, line),
                names->lines.items[line].key.number);
    return pool_string(&names->strings, pool_intern_string(&names->strings, text));
}
