#include "runtime/thread_variable.h"

#include "base/text.h"
#include "symbolize/elf/object.h"

struct search {
    const char *name;
    struct thread_variable *variable;
};

static bool take_if_wanted(void *context, const char *name, const GElf_Sym *symbol)
{
    const struct search *search = context;
    if (GELF_ST_TYPE(symbol->st_info) != STT_TLS || !text_equal(name, search->name))
        return true;
    search->variable->offset = (int32_t)symbol->st_value;
    search->variable->words = 1;
    return false;
}

static bool find_segment(Elf *elf, uint32_t type, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(elf, i, segment); i++)
        if (segment->p_type == type)
            return true;
    return false;
}

/* Whether the relocation has the loader say where the file's own storage is. */
static bool use_relocation(const GElf_Rela *relocation, const GElf_Sym *symbol,
                           struct thread_variable *variable)
{
    uint64_t type = GELF_R_TYPE(relocation->r_info);
    bool is_descriptor = type == R_X86_64_TLSDESC || type == R_AARCH64_TLSDESC;
    if (GELF_R_SYM(relocation->r_info) && symbol->st_shndx == SHN_UNDEF)
        return false;
    if (type == R_X86_64_DTPMOD64) {
        variable->storage = STORAGE_IN_VECTOR;
    } else if (is_descriptor || type == R_X86_64_TPOFF64 || type == R_AARCH64_TLS_TPREL) {
        variable->storage = STORAGE_AT_OFFSET;
        variable->offset -= (int32_t)(symbol->st_value + (uint64_t)relocation->r_addend);
    } else {
        return false;
    }
    variable->slot = relocation->r_offset + (is_descriptor ? sizeof(uint64_t) : 0);
    return true;
}

static bool find_relocation(Elf *elf, const char *section, struct thread_variable *variable)
{
    GElf_Shdr header;
    GElf_Rela relocation;
    GElf_Sym symbol;
    Elf_Data *symbols = elf_section_named(elf, ".dynsym", &header);
    Elf_Data *relocations = elf_section_named(elf, section, &header);
    for (int i = 0; relocations && gelf_getrela(relocations, i, &relocation); i++)
        if (gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol) &&
            use_relocation(&relocation, &symbol, variable))
            return true;
    return false;
}

/* It has two words for each file in a thread's vector, where musl has one. */
static bool uses_glibc(Elf *elf)
{
    GElf_Shdr header;
    const Elf_Data *names = elf_section_named(elf, ".dynstr", &header);
    return names && memmem(names->d_buf, names->d_size, "GLIBC_", strlen("GLIBC_"));
}

/* A program's storage ends at the thread pointer on x86. On Arm it follows two words there. */
static int32_t fixed_offset(const GElf_Ehdr *header, const GElf_Phdr *storage)
{
    uint64_t alignment = MAX(storage->p_align, 1);
    if (header->e_machine == EM_AARCH64)
        return (int32_t)MAX(alignment, 2 * sizeof(uint64_t));
    return (int32_t)(0 - (storage->p_memsz + alignment - 1) / alignment * alignment);
}

bool thread_variable_find(const struct runtime_file *file, const char *name,
                          struct thread_variable *variable)
{
    GElf_Ehdr header;
    GElf_Phdr storage;
    if (!gelf_getehdr(file->elf, &header) || !find_segment(file->elf, PT_TLS, &storage))
        return false;
    *variable = (struct thread_variable){
        .words = (uint16_t)MIN(storage.p_memsz / sizeof(uint64_t), THREAD_VARIABLE_MOST_WORDS),
        .vector_entry_bytes = uses_glibc(file->elf) ? 16 : 8};
    runtime_file_each_symbol(file, name, take_if_wanted, &(struct search){name, variable});
    if (!find_relocation(file->elf, ".rela.dyn", variable) &&
        !find_relocation(file->elf, ".rela.plt", variable))
        variable->offset += fixed_offset(&header, &storage);
    return variable->words > 0;
}
