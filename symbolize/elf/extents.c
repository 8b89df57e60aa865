#include "symbolize/elf/extents.h"

#include <dwarf.h>

#include "base/table.h"
#include "symbolize/elf/object.h"

struct reader {
    const uint8_t *at, *end;
    size_t pointer_size;
};

/* A value in one of the fixed-size encodings, which are all that linkers emit here. */
static bool read_encoded(struct reader *reader, uint8_t encoding, uint64_t *value)
{
    static const size_t sizes[8] = {
        [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    size_t size = (encoding & 7) == DW_EH_PE_absptr ? reader->pointer_size : sizes[encoding & 7];
    if (!size || size > (size_t)(reader->end - reader->at))
        return false;
    *value = 0;
    memcpy(value, reader->at, size);
    reader->at += size;
    if ((encoding & DW_EH_PE_signed) && size < 8 && *value >> (8 * size - 1))
        *value |= UINT64_MAX << (8 * size);
    return true;
}

/* How the entries that refer to this one encode their addresses. */
static uint8_t address_encoding(const Dwarf_CIE *common, size_t pointer_size)
{
    if (common->augmentation[0] != 'z' || !common->augmentation_data)
        return DW_EH_PE_absptr;
    struct reader reader = {common->augmentation_data,
                            common->augmentation_data + common->augmentation_data_size,
                            pointer_size};
    for (const char *letter = common->augmentation + 1; *letter && reader.at < reader.end;
         letter++) {
        uint64_t personality;
        if (!strchr("RLP", *letter))
            continue;
        uint8_t encoding = *reader.at++;
        if (*letter == 'R')
            return encoding;
        if (*letter == 'P' && !read_encoded(&reader, encoding, &personality))
            return DW_EH_PE_omit;
    }
    return DW_EH_PE_absptr;
}

static void add_extent(struct reader reader, uint8_t encoding, uint64_t field_address,
                       struct symtab *table)
{
    uint64_t start;
    uint64_t size;
    uint8_t base = encoding & 0xf0;
    if ((base && base != DW_EH_PE_pcrel) || !read_encoded(&reader, encoding, &start) ||
        !read_encoded(&reader, encoding, &size) || !size || size > UINT32_MAX)
        return;
    struct symbol symbol = {.start = start + (base ? field_address : 0), .size = (uint32_t)size};
    symtab_add(table, symbol, "", 0);
}

void extents_read(Elf *elf, struct symtab *table)
{
    struct common {
        Dwarf_Off key;
        uint8_t encoding;
    };
    TABLE(struct common) commons = {0};
    GElf_Shdr section;
    Elf_Data *data = elf_section_named(elf, ".eh_frame", &section);
    const unsigned char *identity = (const unsigned char *)elf_getident(elf, NULL);
    if (!data || !identity)
        return;
    size_t pointer_size = identity[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next; dwarf_next_cfi(identity, data, true, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            uint32_t id = TABLE_INTERN(commons, &at);
            commons.items[id].encoding = address_encoding(&entry.cie, pointer_size);
            continue;
        }
        uint32_t id = TABLE_FIND(commons, &entry.fde.CIE_pointer);
        uint64_t field = section.sh_addr + (uint64_t)(entry.fde.start - (uint8_t *)data->d_buf);
        if (id != NO_ID)
            add_extent((struct reader){entry.fde.start, entry.fde.end, pointer_size},
                       commons.items[id].encoding, field, table);
    }
    TABLE_FREE(commons);
}
