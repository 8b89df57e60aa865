#include "symbolize/elf/golang_module.h"

#include <gelf.h>
#include <string.h>

static const Elf_Data *contents_of(Elf_Scn *section, GElf_Shdr *header, unsigned type)
{
    const Elf_Data *data =
        gelf_getshdr(section, header) && header->sh_type == type && header->sh_flags & SHF_ALLOC
            ? elf_getdata(section, NULL)
            : NULL;
    return data && data->d_buf ? data : NULL;
}

const uint8_t *golang_module_bytes(Elf *elf, uint64_t address, size_t *size)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const Elf_Data *data = contents_of(section, &header, SHT_PROGBITS);
        if (data && address - header.sh_addr < data->d_size) {
            *size = data->d_size - (address - header.sh_addr);
            return (const uint8_t *)data->d_buf + (address - header.sh_addr);
        }
    }
    return NULL;
}

/* Some linkers leave a pointer zero, and give its value only in a relocation. This finds the first
 * from `place` on that has the value, or with no value the one at `place`. */
static Elf64_Rela find_relocation(Elf *elf, uint64_t place, uint64_t value)
{
    Elf64_Rela found = {0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const Elf_Data *data = contents_of(section, &header, SHT_RELA);
        for (size_t at = 0; data && at + sizeof found <= data->d_size; at += sizeof found) {
            Elf64_Rela next;
            memcpy(&next, (const char *)data->d_buf + at, sizeof next);
            if (value ? (uint64_t)next.r_addend == value && next.r_offset >= place &&
                            (!found.r_offset || next.r_offset < found.r_offset)
                      : next.r_offset == place)
                found = next;
        }
    }
    return found;
}

static size_t word_size(Elf *elf)
{
    return gelf_getclass(elf) == ELFCLASS32 ? 4 : 8;
}

uint64_t golang_module_word(Elf *elf, uint64_t module, unsigned index)
{
    size_t size = 0;
    uint64_t word = 0;
    uint64_t place = module + index * word_size(elf);
    const uint8_t *bytes = module ? golang_module_bytes(elf, place, &size) : NULL;
    if (!bytes || size < word_size(elf))
        return 0;
    memcpy(&word, bytes, word_size(elf));
    return word ? word : (uint64_t)find_relocation(elf, place, 0).r_addend;
}

uint64_t golang_module_find(Elf *elf, uint64_t table, uint64_t names)
{
    enum { MOST_TRIES = 4 };
    size_t size = word_size(elf);
    uint8_t start[2 * sizeof table];
    memcpy(start, &table, size);
    memcpy(start + size, &names, size);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const Elf_Data *data = contents_of(section, &header, SHT_PROGBITS);
        const char *found = data && header.sh_flags & SHF_WRITE
                                ? memmem(data->d_buf, data->d_size, start, 2 * size)
                                : NULL;
        if (found)
            return header.sh_addr + (uint64_t)(found - (const char *)data->d_buf);
    }
    uint64_t place = 0;
    for (int i = 0; i < MOST_TRIES && (place = find_relocation(elf, place + 1, table).r_offset);
         i++)
        if (golang_module_word(elf, place, 1) == names)
            return place;
    return 0;
}
