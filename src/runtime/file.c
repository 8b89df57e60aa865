#include "runtime/file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "symbolize/dwarf/registers.h"
#include "symbolize/elf/object.h"

bool runtime_file_open(struct runtime_file *file, const struct symbol_sources *sources,
                       const struct module *module, pid_t pid, uint64_t start, uint64_t offset)
{
    GElf_Ehdr header;
    GElf_Phdr segment;
    *file = (struct runtime_file){sources, module,
                                  locate_module(sources, module, pid, &(struct error){0}),
                                  .memory.pid = pid};
    elf_version(EV_CURRENT);
    file->elf = file->descriptor < 0 ? NULL : elf_begin(file->descriptor, ELF_C_READ_MMAP, NULL);
    if (!gelf_getehdr(file->elf, &header))
        return false;
    file->is_native = architecture_native() && header.e_machine == architecture_native()->machine;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            segment.p_filesz > file->text.size)
            file->text = (struct segment){segment.p_offset, segment.p_filesz, segment.p_vaddr};
    file->bias = bias_of_text(file->text, start, offset);
    return true;
}

void runtime_file_close(struct runtime_file *file)
{
    elf_end(file->elf);
    cleanup_descriptor(&file->descriptor);
    process_memory_free(&file->memory);
}

/* Returns whether to go on. */
static bool visit_section(Elf *elf, const char *section, const char *prefix, symbol_visitor *visit,
                          void *context)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Data *symbols = elf_section_named(elf, section, &header);
    const Elf_Data *names = symbols ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
    if (!names || !names->d_buf || !memmem(names->d_buf, names->d_size, prefix, strlen(prefix)))
        return true;
    for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (symbol.st_shndx != SHN_UNDEF && name && text_starts_with(name, prefix) &&
            !visit(context, name, &symbol))
            return false;
    }
    return true;
}

void runtime_file_each_symbol(const struct runtime_file *file, const char *prefix,
                              symbol_visitor *visit, void *context)
{
    if (visit_section(file->elf, ".dynsym", prefix, visit, context))
        visit_section(file->elf, ".symtab", prefix, visit, context);
}

struct wanted_symbol {
    const char *name;
    uint64_t address;
};

static bool take_if_wanted(void *context, const char *name, const GElf_Sym *symbol)
{
    struct wanted_symbol *wanted = context;
    wanted->address = text_equal(name, wanted->name) ? symbol->st_value : 0;
    return !wanted->address;
}

uint64_t runtime_file_symbol(const struct runtime_file *file, const char *name)
{
    struct wanted_symbol wanted = {name, 0};
    runtime_file_each_symbol(file, name, take_if_wanted, &wanted);
    return wanted.address;
}

bool runtime_file_read(const struct runtime_file *file, uint64_t address, void *to, size_t size)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        uint64_t offset = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && offset < segment.p_filesz)
            return size <= segment.p_filesz - offset &&
                   pread(file->descriptor, to, size, (off_t)(segment.p_offset + offset)) ==
                       (ssize_t)size;
    }
    return false;
}

void runtime_file_functions(const struct runtime_file *file, struct symtab *table)
{
    struct object *object = object_open(fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0), file->sources,
                                        file->module, file->memory.pid, &(struct error){0});
    if (object)
        object_read_symbols(object, table);
    object_close(object);
}
