#include "runtime/ruby/file.h"

#include <pthread.h>

#include "base/text.h"
#include "bpf/runtimes/ruby_record.h"
#include "runtime/runtime.h"
#include "runtime/thread_variable.h"
#include "symbolize/elf/object.h"

/* Two mutexes come before them, whose size differs between CPUs. */
enum { SHAPES_AT = 296 + 2 * sizeof(pthread_mutex_t) };

static const struct release {
    struct ruby_layout layout;
    uint64_t first_serial; /* with which its table of names starts */
} releases[] = {
    {{{0}, 0, 301, 169, 40, 64, 120, 1 << 12, 0, 0, 0}, 238},
    {{{0}, 0, 302, 169, 48, 64, 112, 1 << 12, 0, 0, SHAPES_AT}, 241},
    {{{0}, 0, 303, 169, 48, 56, 112, 1 << 12, 152, 128, 0}, 241},
    {{{0}, 0, 304, 170, 48, 56, 112, 1 << 13, 152, 128, 0}, 246},
    {{{0}, 0, 400, 171, 48, 56, 112, 1 << 13, 152, 136, 0}, 251},
};

bool ruby_is_own_file(const char *path)
{
    const char *name = text_base_name(path);
    return runtime_is_versioned_name(name, "ruby") || text_starts_with(name, "libruby");
}

/* A section of data, with the addresses that the loader would write if it moved nothing. */
struct section_words {
    uint64_t address;
    size_t count;
    uint64_t *words;
};

static void section_words_free(struct section_words *section)
{
    free(section->words);
}

static void read_section(Elf *elf, const char *name, struct section_words *section)
{
    GElf_Shdr header;
    GElf_Rela relocation;
    const Elf_Data *data = elf_section_named(elf, name, &header);
    if (!data)
        return;
    section->address = header.sh_addr;
    section->count = data->d_size / sizeof *section->words;
    section->words = memory_zeroed(section->count + 1, sizeof *section->words);
    memcpy(section->words, data->d_buf, data->d_size);
    Elf_Data *relocations = elf_section_named(elf, ".rela.dyn", &header);
    for (int i = 0; relocations && gelf_getrela(relocations, i, &relocation); i++) {
        uint64_t index = (relocation.r_offset - section->address) / sizeof *section->words;
        if (index < section->count)
            section->words[index] = (uint64_t)relocation.r_addend;
    }
}

/* In a stripped file, it is the only variable that starts as this number and two null pointers. */
static uint64_t find_symbols(const struct runtime_file *file, const struct release *release)
{
    CLEANUP(section_words_free) struct section_words data = {0};
    uint64_t found = runtime_file_symbol(file, "ruby_global_symbols");
    if (!found)
        read_section(file->elf, ".data", &data);
    for (size_t i = 0; i + 2 < data.count; i++) {
        if (data.words[i] != release->first_serial || data.words[i + 1] || data.words[i + 2])
            continue;
        if (found)
            return 0;
        found = data.address + i * sizeof *data.words;
    }
    return found;
}

/* For a stripped file. The inner loop has a table of addresses within itself, one for each
 * instruction. The matcher of regular expressions has one too, but shorter. */
static void find_inner_loop(const struct runtime_file *file, const struct symtab *functions,
                            struct interpreter *interpreter)
{
    enum { FEWEST_INSTRUCTIONS = 160 };
    CLEANUP(section_words_free) struct section_words data = {0};
    const struct symbol *last = NULL;
    read_section(file->elf, ".data.rel.ro", &data);
    for (size_t i = 0, run = 0; i < data.count; i++) {
        const struct symbol *function = symtab_find(functions, data.words[i]);
        run = function && function == last && data.words[i] != function->start ? run + 1 : 0;
        last = function;
        if (run == FEWEST_INSTRUCTIONS) {
            spans_add(&interpreter->evaluator, function->start, function->size);
            return;
        }
    }
}

/* The function around the inner loop also calls the JIT's code, so it serves better. */
static void read_spans(const struct runtime_file *file, struct interpreter *interpreter)
{
    static const char *const prefixes[] = {"rb_", "ruby_", "onig", NULL};
    CLEANUP(symtab_free) struct symtab table = {0};
    runtime_file_functions(file, &table);
    interpreter_find_evaluator(interpreter, &table, "rb_vm_exec");
    if (!interpreter->evaluator.count)
        find_inner_loop(file, &table, interpreter);
    interpreter_find_code(interpreter, &table,
                          ruby_is_own_file(file->module->path) ? NULL : prefixes);
}

bool ruby_read_file(struct runtime_file *file, struct interpreter *interpreter)
{
    uint32_t version[2] = {0};
    /* A program that only links to the library may have a copy of the version, but not this. */
    interpreter->root = runtime_file_symbol(file, "ruby_init");
    if (!interpreter->root)
        return false;
    runtime_file_read(file, runtime_file_symbol(file, "ruby_api_version"), version, sizeof version);
    interpreter->version = version[0] < 100 ? 100 * version[0] + version[1] % 100 : 0;
    for (size_t i = 0; file->is_native && i < COUNT_OF(releases); i++) {
        struct ruby_layout layout = releases[i].layout;
        if (layout.version != interpreter->version ||
            !thread_variable_find(file, "ruby_current_ec", &layout.context))
            continue;
        layout.symbols = find_symbols(file, &releases[i]);
        memcpy(interpreter->layout, &layout, sizeof layout);
        interpreter->is_readable = true;
        read_spans(file, interpreter);
    }
    return true;
}
