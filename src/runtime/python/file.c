#include "runtime/python/file.h"

#include <unistd.h>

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

/* 0 if the file does not define it. */
static uint64_t symbol_address(Elf *elf, const char *section, const char *name)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Data *symbols = elf_section_named(elf, section, &header);
    const Elf_Data *names = symbols ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
    if (!names || !names->d_buf || !memmem(names->d_buf, names->d_size, name, strlen(name) + 1))
        return 0;
    for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
        const char *found = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (symbol.st_shndx != SHN_UNDEF && found && text_equal(found, name))
            return symbol.st_value;
    }
    return 0;
}

/* From 3.10 on it has a section of its own, which even a static and stripped program keeps. */
static uint64_t find_runtime(Elf *elf, uint64_t table[PYTHON_TABLE_WORDS])
{
    GElf_Shdr header;
    const Elf_Data *data = elf_section_named(elf, ".PyRuntime", &header);
    if (data) {
        memcpy(table, data->d_buf, MIN(data->d_size, PYTHON_TABLE_WORDS * sizeof *table));
        return header.sh_addr;
    }
    return symbol_address(elf, elf_find_section(elf, ".dynsym", &header) ? ".dynsym" : ".symtab",
                          "_PyRuntime");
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

static void add_span(struct address_spans *spans, const struct symbol *symbol)
{
    if (spans->count < COUNT_OF(spans->items))
        spans->items[spans->count++] =
            (struct address_span){symbol->start, symbol->start + symbol->size};
}

/* The compiler moves a function's cold parts elsewhere, and a stripped file does not say whose they
 * are. But the function has many conditional jumps into them, and few into any other. */
static void add_cold_parts(int file, const struct symtab *table, const struct symbol *function,
                           struct interpreter *interpreter)
{
    enum { JUMP_BYTES = 6, FEWEST_JUMPS = 16, LARGEST_FUNCTION = 1024 * 1024 };
    struct target {
        const struct symbol *key;
        size_t jumps;
    };
    TABLE(struct target) targets = {0};
    size_t size = MIN(function->size, LARGEST_FUNCTION);
    AUTO_FREE uint8_t *code = memory_zeroed(size + 1, 1);
    uint64_t offset = function->start - interpreter->text.address + interpreter->text.offset;
    size = pread(file, code, size, (off_t)offset) == (ssize_t)size ? size : 0;
    for (size_t at = 0; at + JUMP_BYTES <= size; at++) {
        int32_t distance;
        memcpy(&distance, code + at + 2, sizeof distance);
        const struct symbol *symbol =
            code[at] == 0x0f && code[at + 1] >> 4 == 8
                ? symtab_find(table, function->start + at + JUMP_BYTES + (uint64_t)distance)
                : NULL;
        uint32_t id = symbol && symbol != function ? TABLE_INTERN(targets, &symbol) : NO_ID;
        if (id != NO_ID && ++targets.items[id].jumps == FEWEST_JUMPS)
            add_span(&interpreter->evaluator, symbol);
    }
    TABLE_FREE(targets);
}

/* In a program that has it built in, the interpreter is where its functions lie close together. */
static void add_own_code(const struct symtab *table, struct address_spans *code)
{
    enum { LARGEST_GAP = 256 * 1024 };
    ARRAY_EACH(symbol, table->symbols) {
        const char *name = symtab_name(table, symbol);
        struct address_span *last = code->count ? &code->items[code->count - 1] : NULL;
        if (!text_starts_with(name + (*name == '_'), "Py"))
            continue;
        if (last && symbol->start < last->end + LARGEST_GAP)
            last->end = symbol->start + symbol->size;
        else
            add_span(code, symbol);
    }
}

/* Takes the descriptor. */
static void read_spans(int file, const struct symbol_sources *sources, const struct module *module,
                       pid_t pid, struct interpreter *interpreter)
{
    CLEANUP(symtab_free) struct symtab table = {0};
    struct object *object = object_open(file, sources, module, pid, &(struct error){0});
    if (object)
        object_read_symbols(object, &table);
    ARRAY_EACH(segment, table.segments) {
        if (segment->size > interpreter->text.size)
            interpreter->text = *segment;
    }
    ARRAY_EACH(symbol, table.symbols) {
        const char *name = symtab_name(&table, symbol);
        if (text_starts_with(name, PYTHON_EVALUATOR))
            add_span(&interpreter->evaluator, symbol);
        if (text_equal(name, PYTHON_EVALUATOR) && table.problem[0] &&
            !architecture_native()->has_link_register)
            add_cold_parts(file, &table, symbol, interpreter);
    }
    if (!python_is_own_file(module->path))
        add_own_code(&table, &interpreter->code);
    for (size_t i = 0, count = interpreter->code.count; !count && i < table.segments.count; i++)
        add_span(&interpreter->code,
                 &(struct symbol){.start = table.segments.items[i].address,
                                  .size = (uint32_t)table.segments.items[i].size});
    object_close(object);
}

bool python_read_file(const struct symbol_sources *sources, const struct module *module, pid_t pid,
                      struct interpreter *interpreter)
{
    uint64_t table[PYTHON_TABLE_WORDS] = {0};
    struct python_layout layout = {0};
    GElf_Ehdr header;
    AUTO_CLOSE int file = locate_module(sources, module, pid, &(struct error){0});
    elf_version(EV_CURRENT);
    Elf *elf = file < 0 ? NULL : elf_begin(file, ELF_C_READ_MMAP, NULL);
    *interpreter = (struct interpreter){.root = find_runtime(elf, table)};
    bool found = interpreter->root || (python_is_own_file(module->path) &&
                                       symbol_address(elf, ".dynsym", "PyEval_EvalFrameEx"));
    interpreter->version = found ? find_minor(elf) : 0;
    interpreter->is_readable = interpreter->root && architecture_native() &&
                               gelf_getehdr(elf, &header) &&
                               header.e_machine == architecture_native()->machine &&
                               python_layout_of(interpreter->version, table, &layout);
    memcpy(interpreter->layout, &layout, sizeof layout);
    elf_end(elf);
    if (interpreter->is_readable)
        read_spans(take_descriptor(&file), sources, module, pid, interpreter);
    return found;
}
