#include "runtime/python/file.h"

#include "base/table.h"
#include "base/text.h"
#include "runtime/python/layout.h"
#include "symbolize/dwarf/registers.h"
#include "symbolize/elf/object.h"

bool python_is_own_file(const char *path)
{
    const char *name = text_base_name(path);
    return text_starts_with(name, "python") || text_starts_with(name, "libpython") ||
           text_starts_with(name, "platform-python");
}

/* From 3.10 on it has a section of its own, which even a static and stripped program keeps. */
static uint64_t find_runtime(const struct runtime_file *file, uint64_t table[PYTHON_TABLE_WORDS])
{
    GElf_Shdr header;
    const Elf_Data *data = elf_section_named(file->elf, ".PyRuntime", &header);
    if (data) {
        memcpy(table, data->d_buf, MIN(data->d_size, PYTHON_TABLE_WORDS * sizeof *table));
        return header.sh_addr;
    }
    return runtime_file_symbol(file, "_PyRuntime");
}

/* By the tag that it gives its compiled files, such as "cpython-311". */
static unsigned find_minor(Elf *elf)
{
    static const char tag[] = "cpython-3";
    GElf_Shdr header;
    const Elf_Data *data = elf_section_named(elf, ".rodata", &header);
    const char *found =
        data && data->d_size > 2 ? memmem(data->d_buf, data->d_size - 2, tag, strlen(tag)) : NULL;
    const char *digits = found ? found + strlen(tag) : "\0";
    return (unsigned)strtoul((char[]){digits[0], digits[1], '\0'}, NULL, 10);
}

/* The compiler moves a function's cold parts elsewhere, and a stripped file does not say whose they
 * are. But the function has many conditional jumps into them, and few into any other. */
static void add_cold_parts(const struct runtime_file *file, const struct symtab *table,
                           const struct symbol *function, struct interpreter *interpreter)
{
    enum { JUMP_BYTES = 6, FEWEST_JUMPS = 16, LARGEST_FUNCTION = 1024 * 1024 };
    struct target {
        const struct symbol *key;
        size_t jumps;
    };
    TABLE(struct target) targets = {0};
    size_t size = MIN(function->size, LARGEST_FUNCTION);
    AUTO_FREE uint8_t *code = memory_zeroed(size + 1, 1);
    size = runtime_file_read(file, function->start, code, size) ? size : 0;
    for (size_t at = 0; at + JUMP_BYTES <= size; at++) {
        int32_t distance;
        memcpy(&distance, code + at + 2, sizeof distance);
        const struct symbol *symbol =
            code[at] == 0x0f && code[at + 1] >> 4 == 8
                ? symtab_find(table, function->start + at + JUMP_BYTES + (uint64_t)distance)
                : NULL;
        uint32_t id = symbol && symbol != function ? TABLE_INTERN(targets, &symbol) : NO_ID;
        if (id != NO_ID && ++targets.items[id].jumps == FEWEST_JUMPS)
            spans_add(&interpreter->evaluator, symbol->start, symbol->size);
    }
    TABLE_FREE(targets);
}

static void read_spans(const struct runtime_file *file, struct interpreter *interpreter)
{
    static const char *const prefixes[] = {"Py", "_Py", NULL};
    CLEANUP(symtab_free) struct symtab table = {0};
    runtime_file_functions(file, &table);
    ARRAY_EACH(symbol, table.symbols) {
        const char *name = symtab_name(&table, symbol);
        if (text_starts_with(name, PYTHON_EVALUATOR))
            spans_add(&interpreter->evaluator, symbol->start, symbol->size);
        if (text_equal(name, PYTHON_EVALUATOR) && table.problem[0] &&
            !architecture_native()->has_link_register)
            add_cold_parts(file, &table, symbol, interpreter);
    }
    interpreter_find_code(interpreter, &table,
                          python_is_own_file(file->module->path) ? NULL : prefixes);
}

bool python_read_file(struct runtime_file *file, struct interpreter *interpreter)
{
    uint64_t table[PYTHON_TABLE_WORDS] = {0};
    struct python_layout layout = {0};
    interpreter->root = find_runtime(file, table);
    if (!interpreter->root && !(python_is_own_file(file->module->path) &&
                                runtime_file_symbol(file, "PyEval_EvalFrameEx")))
        return false;
    interpreter->version = find_minor(file->elf);
    interpreter->is_readable = interpreter->root && file->is_native &&
                               python_layout_of(interpreter->version, table, &layout);
    interpreter->has_own_jit = layout.thread_executor != 0;
    memcpy(interpreter->layout, &layout, sizeof layout);
    if (interpreter->is_readable)
        read_spans(file, interpreter);
    return true;
}
