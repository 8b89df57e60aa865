#include "symbolize/dwarf/split.h"

#include <dwarf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "symbolize/dwarf/unpack.h"
#include "symbolize/elf/object.h"
#include "symbolize/files/root.h"

static uint32_t word_at(const Elf_Data *data, uint64_t index)
{
    uint32_t word = 0;
    if (index < data->d_size / sizeof word)
        memcpy(&word, (const char *)data->d_buf + index * sizeof word, sizeof word);
    return word;
}

static void keep_part(struct packed_sections *sections, const char *name, uint32_t offset,
                      uint32_t size)
{
    ARRAY_EACH(section, sections->list) {
        if (!text_equal(section->name, name) || (uint64_t)offset + size > section->size)
            continue;
        sections->unpacked_bytes -= section->size - size;
        section->offset += offset;
        section->size = section->unpacked_size = size;
    }
}

/* After four words the index has the units' ids and their rows, slot by slot. Then come the kinds
 * of its columns, and a table of offsets and one of sizes, whose rows count from 1. */
static bool narrow_to_unit(const Elf_Data *index, uint64_t id, struct packed_sections *sections)
{
    enum { HEADER = 4, MOST_COLUMNS = 8, RANGES = 8 };
    static const char *const kinds[] = {[1] = ".debug_info.dwo",
                                        [3] = ".debug_abbrev.dwo",
                                        [4] = ".debug_line.dwo",
                                        [6] = ".debug_str_offsets.dwo",
                                        [RANGES] = ".debug_rnglists.dwo"};
    uint64_t columns = MIN(word_at(index, 1), MOST_COLUMNS);
    uint64_t units = word_at(index, 2);
    uint64_t slots = MIN(word_at(index, 3), index->d_size);
    uint64_t row = 0;
    for (uint64_t slot = 0; !row && slot < slots; slot++)
        if (word_at(index, HEADER + 2 * slot) == (uint32_t)id &&
            word_at(index, HEADER + 2 * slot + 1) == id >> 32)
            row = word_at(index, HEADER + 2 * slots + slot);
    for (uint64_t at = HEADER + 3 * slots, end = at + columns; row && at < end; at++) {
        uint32_t kind = word_at(index, at);
        if (kind < COUNT_OF(kinds) && kinds[kind])
            keep_part(sections, kinds[kind], word_at(index, at + row * columns),
                      word_at(index, at + (units + row) * columns));
    }
    return row != 0;
}

/* Makes the .dwo file that went into it, in memory. Takes the descriptor. */
static int unpack_unit(int package, uint64_t id, size_t most_bytes, size_t *bytes)
{
    AUTO_CLOSE int file = package;
    CLEANUP(packed_sections_free) struct packed_sections sections = {0};
    GElf_Shdr header;
    Elf *elf = file < 0 ? NULL : elf_begin(file, ELF_C_READ, NULL);
    const Elf_Data *index = elf_section_named(elf, ".debug_cu_index", &header);
    bool found =
        index &&
        packed_sections_find(&sections, file,
                             "info.dwo,abbrev.dwo,line.dwo,str_offsets.dwo,rnglists.dwo,str.dwo") &&
        !sections.any_compressed && narrow_to_unit(index, id, &sections) &&
        sections.unpacked_bytes <= most_bytes;
    elf_end(elf);
    AUTO_CLOSE int copy = found ? memfd_create("dwo", MFD_CLOEXEC) : -1;
    if (copy < 0 || !packed_sections_unpack(&sections, copy))
        return -1;
    *bytes += sections.unpacked_bytes;
    return take_descriptor(&copy);
}

static int open_contents(const struct split_places *places, Dwarf_Die *skeleton, const char *name,
                         size_t *bytes)
{
    Dwarf_Attribute attribute;
    uint64_t id = 0;
    const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    const char *const roots[] = {places->root, ""};
    int beside = (int)(text_base_name(places->program) - places->program);
    int file = -1;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    for (size_t i = 0; file < 0 && i < COUNT_OF(roots); i++) {
        /* The package first, as it is searched by id, and a .dwo file may be stale. */
        file = unpack_unit(root_open_file(roots[i], "%s.dwp", places->program), id,
                           places->most_bytes, bytes);
        if (file < 0)
            file = root_open_file(roots[i], "%s/%s", folder && *name != '/' ? folder : "", name);
        if (file < 0)
            file = root_open_file(roots[i], "%.*s%s", beside, places->program, name);
    }
    return file;
}

/* libdw takes no file from us: it opens the name that the skeleton has, and checks the id. So while
 * it does, the section of strings has the path of our descriptor in that name's place. */
static void link_to(int file, Dwarf_Die *skeleton, const char *name, Dwarf_Die *contents)
{
    GElf_Shdr header;
    Elf_Data *strings =
        elf_section_named(dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu)), ".debug_str", &header);
    size_t offset = strings ? (uintptr_t)name - (uintptr_t)strings->d_buf : 0;
    if (!strings || file < 0 || offset >= strings->d_size) {
        dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, contents, NULL, NULL, NULL);
        return;
    }
    char path[32];
    const Elf_Data real = *strings;
    text_format(path, sizeof path, "/proc/self/fd/%d", file);
    strings->d_buf = (void *)((uintptr_t)path - offset);
    strings->d_size = offset + strlen(path) + 1;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, contents, NULL, NULL, NULL);
    *strings = real;
}

bool split_unit_open(const struct split_places *places, Dwarf_Die *skeleton, Dwarf_Die *contents,
                     size_t *bytes, struct error *error)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute));
    name = name ? name : dwarf_formstring(dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
    *contents = (Dwarf_Die){0};
    AUTO_CLOSE int file = name ? open_contents(places, skeleton, name, bytes) : -1;
    if (name)
        link_to(file, skeleton, name, contents);
    return contents->addr ||
           fail(error, ENOENT,
                "%s is missing or of another build, and %s.dwp does not stand in for it",
                name ? name : "its .dwo file", text_base_name(places->program));
}
