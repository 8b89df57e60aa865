#include "symbolize/elf/plt.h"

#include "base/table.h"
#include "base/text.h"
#include "symbolize/elf/object.h"

struct slot {
    uint64_t key;     /* its address */
    const char *name; /* or NULL, when `resolver` picks the function at run time */
    uint64_t resolver;
};

struct stubs {
    TABLE(struct slot) slots;
    const struct symtab *functions;
    struct symtab found;
};

static bool fills_slot(uint64_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_IRELATIVE ||
           type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_IRELATIVE;
}

static void read_relocations(Elf *elf, Elf_Scn *section, GElf_Word link, struct stubs *stubs)
{
    GElf_Shdr symbols_header;
    Elf_Data *relocations = elf_getdata(section, NULL);
    Elf_Scn *symbols_section = elf_getscn(elf, link);
    Elf_Data *symbols =
        gelf_getshdr(symbols_section, &symbols_header) ? elf_getdata(symbols_section, NULL) : NULL;
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        GElf_Sym symbol;
        int index = (int)GELF_R_SYM(relocation.r_info);
        if (!fills_slot(GELF_R_TYPE(relocation.r_info)))
            continue;
        uint32_t id = TABLE_INTERN(stubs->slots, &relocation.r_offset);
        stubs->slots.items[id].resolver = (uint64_t)relocation.r_addend;
        if (index && gelf_getsym(symbols, index, &symbol))
            stubs->slots.items[id].name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
    }
}

static void add_stub(struct stubs *stubs, uint64_t start, uint32_t size, uint64_t slot_address)
{
    uint32_t id = TABLE_FIND(stubs->slots, &slot_address);
    if (id == NO_ID)
        return;
    const char *target = stubs->slots.items[id].name;
    if (!target) {
        const struct symbol *resolver =
            symtab_find(stubs->functions, stubs->slots.items[id].resolver);
        target = resolver ? symtab_name(stubs->functions, resolver) : "";
    }
    char name[1024];
    text_format(name, sizeof name, "%.1000s@plt", target);
    if (*target)
        symtab_add(&stubs->found,
                   (struct symbol){.start = start, .size = size, .rank = RANK_GLOBAL}, name,
                   strlen(name));
}

/* Each stub holds one `jmp *slot(%rip)`. */
static void scan_x86(const uint8_t *code, size_t size, const GElf_Shdr *section, bool lazy,
                     struct stubs *stubs)
{
    enum { JUMP_SIZE = 6 };
    bool starts_with_jump = size && code[0] == 0xff;
    bool short_stubs =
        section->sh_entsize == 8 || (!lazy && !section->sh_entsize && starts_with_jump);
    uint32_t stub_size = short_stubs ? 8 : 16;
    for (size_t at = 0; at + JUMP_SIZE <= size; at++) {
        int32_t distance;
        if (code[at] != 0xff || code[at + 1] != 0x25)
            continue;
        memcpy(&distance, code + at + 2, sizeof distance);
        add_stub(stubs, section->sh_addr + at - at % stub_size, stub_size,
                 section->sh_addr + at + JUMP_SIZE + (uint64_t)(int64_t)distance);
    }
}

/* Each stub starts `[bti c;] adrp x16, page; ldr x17, [x16, #offset]`. */
static void scan_arm64(const uint8_t *code, size_t size, const GElf_Shdr *section,
                       struct stubs *stubs)
{
    const uint32_t bti_c = 0xd503245f;
    uint32_t before = 0;
    uint32_t words[2];
    for (size_t at = 0; at + sizeof words <= size; at += 4, before = words[0]) {
        memcpy(words, code + at, sizeof words);
        if ((words[0] & 0x9f00001f) != 0x90000010 || (words[1] & 0xffc003ff) != 0xf9400211)
            continue;
        uint64_t address = section->sh_addr + at;
        uint64_t pages = (words[0] >> 5 & 0x7ffff) << 2 | (words[0] >> 29 & 3);
        pages = (pages ^ 0x100000) - 0x100000; /* 21 bits, signed */
        uint64_t slot = ((address >> 12) + pages) * 4096 + (uint64_t)(words[1] >> 10 & 0xfff) * 8;
        bool guarded = before == bti_c;
        add_stub(stubs, address - (guarded ? 4 : 0), guarded ? 24 : 16, slot);
    }
}

const char *const plt_sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt", NULL};

static void read_slots(Elf *elf, struct stubs *stubs)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
            (header.sh_flags & SHF_ALLOC))
            read_relocations(elf, section, header.sh_link, stubs);
}

uint64_t plt_slot_of(Elf *elf, const char *name)
{
    struct stubs stubs = {0};
    uint64_t address = 0;
    read_slots(elf, &stubs);
    ARRAY_EACH(slot, stubs.slots)
        address = slot->name && text_equal(slot->name, name) ? slot->key : address;
    TABLE_FREE(stubs.slots);
    return address;
}

void plt_read(Elf *elf, struct symtab *table)
{
    struct stubs stubs = {.functions = table};
    GElf_Ehdr file;
    GElf_Shdr header;
    if (!gelf_getehdr(elf, &file))
        return;
    read_slots(elf, &stubs);
    for (const char *const *name = plt_sections; *name; name++) {
        const Elf_Data *code = elf_section_named(elf, *name, &header);
        if (code && file.e_machine == EM_X86_64)
            scan_x86(code->d_buf, code->d_size, &header, !text_equal(*name, ".plt.got"), &stubs);
        else if (code && file.e_machine == EM_AARCH64)
            scan_arm64(code->d_buf, code->d_size, &header, &stubs);
    }
    ARRAY_EACH(stub, stubs.found.symbols) {
        const char *name = symtab_name(&stubs.found, stub);
        symtab_add(table, *stub, name, strlen(name));
    }
    symtab_free(&stubs.found);
    TABLE_FREE(stubs.slots);
}
