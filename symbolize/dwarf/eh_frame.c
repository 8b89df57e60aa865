#include "symbolize/dwarf/eh_frame.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "symbolize/elf/object.h"

/* So that the thread that unwinds finds it in the page cache. */
static void read_ahead(int file, Elf *elf, const char *section)
{
    GElf_Shdr header;
    if (elf_find_section(elf, section, &header))
        readahead(file, (off_t)header.sh_offset, header.sh_size);
}

/* libdw uses the sorted index only if its section precedes .eh_frame, and gold puts it after. It
 * then keeps a record of every function that it passes. Shown no sections, it takes the index from
 * the program headers. */
static void open_without_sections(struct eh_frame *opened, int file)
{
    struct stat status;
    if (fstat(file, &status) != 0 || (size_t)status.st_size < sizeof(Elf64_Ehdr))
        return;
    Elf64_Ehdr *header = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (header == MAP_FAILED)
        return;
    opened->mapping = header;
    opened->mapping_bytes = (size_t)status.st_size;
    if (header->e_ident[EI_CLASS] != ELFCLASS64 ||
        mprotect(header, sizeof *header, PROT_READ | PROT_WRITE) != 0)
        return;
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    opened->view = elf_memory(opened->mapping, opened->mapping_bytes);
    opened->rules = opened->view ? dwarf_getcfi_elf(opened->view) : NULL;
}

void eh_frame_open(struct eh_frame *opened, int file, Elf *elf)
{
    *opened = (struct eh_frame){0};
    read_ahead(file, elf, ".eh_frame_hdr");
    read_ahead(file, elf, ".eh_frame");
    open_without_sections(opened, file);
    if (!opened->rules) { /* a static program has no index */
        eh_frame_close(opened);
        opened->rules = dwarf_getcfi_elf(elf);
    }
}

void eh_frame_close(struct eh_frame *opened)
{
    if (opened->rules)
        dwarf_cfi_end(opened->rules);
    elf_end(opened->view);
    if (opened->mapping)
        munmap(opened->mapping, opened->mapping_bytes);
    *opened = (struct eh_frame){0};
}
