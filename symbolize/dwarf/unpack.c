#include "symbolize/dwarf/unpack.h"

#include <endian.h>
#include <errno.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/text.h"

enum { BLOCK_BYTES = 128 * 1024, COMPRESSED_BY_ZSTD = 2, MOST_SECTIONS = 64 };
#define LARGEST_SECTION (UINT64_C(1) << 40)

/* Before SHF_COMPRESSED, a section named .zdebug_* began with "ZLIB" and its size. */
static bool read_old_header(int file, struct packed_section *section)
{
    char start[12];
    if (pread(file, start, sizeof start, (off_t)section->offset) != sizeof start ||
        section->size < sizeof start || memcmp(start, "ZLIB", 4) != 0)
        return false;
    memcpy(&section->unpacked_size, start + 4, sizeof section->unpacked_size);
    section->unpacked_size = be64toh(section->unpacked_size);
    section->packing = PACKING_ZLIB;
    section->offset += sizeof start;
    section->size -= sizeof start;
    return true;
}

/* gelf_getchdr() would read the whole section. */
static bool read_header(int file, bool wide, struct packed_section *section)
{
    union {
        Elf32_Chdr narrow;
        Elf64_Chdr wide;
    } start;
    size_t size = wide ? sizeof start.wide : sizeof start.narrow;
    if (pread(file, &start, size, (off_t)section->offset) != (ssize_t)size || section->size < size)
        return false;
    section->unpacked_size = wide ? start.wide.ch_size : start.narrow.ch_size;
    section->packing = start.wide.ch_type == COMPRESSED_BY_ZSTD ? PACKING_ZSTD : PACKING_ZLIB;
    section->offset += size;
    section->size -= size;
    return true;
}

static bool add_section(struct packed_sections *sections, const GElf_Shdr *header, const char *name,
                        const char *wanted)
{
    bool old_style = text_starts_with(name, ".zdebug_");
    bool is_debug = old_style || text_starts_with(name, ".debug_");
    bool compressed = header->sh_flags & SHF_COMPRESSED;
    struct packed_section section = {"", PACKING_NONE, header->sh_offset, header->sh_size,
                                     header->sh_size};
    sections->any_compressed |= is_debug && (old_style || compressed);
    if (is_debug ? !text_list_has(wanted, strchr(name, '_') + 1)
                 : !text_equal(name, ".gnu_debugaltlink"))
        return true;
    text_format(section.name, sizeof section.name, ".%s", name + 1 + old_style);
    bool wide = sections->header.e_ident[EI_CLASS] == ELFCLASS64;
    if ((old_style && !read_old_header(sections->file, &section)) ||
        (compressed && !read_header(sections->file, wide, &section)))
        return false;
    sections->unpacked_bytes += section.unpacked_size;
    ARRAY_PUSH(sections->list, section);
    return section.unpacked_size < LARGEST_SECTION && sections->list.count < MOST_SECTIONS;
}

bool packed_sections_find(struct packed_sections *sections, int file, const char *names)
{
    *sections = (struct packed_sections){.file = file};
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    size_t strings;
    bool valid =
        elf && gelf_getehdr(elf, &sections->header) && elf_getshdrstrndx(elf, &strings) == 0;
    for (Elf_Scn *section = NULL; valid && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, strings, header.sh_name) : NULL;
        valid =
            !name || header.sh_type == SHT_NOBITS || add_section(sections, &header, name, names);
    }
    elf_end(elf);
    return valid && (!sections->any_compressed || sections->header.e_ident[EI_DATA] == ELFDATA2LSB);
}

void packed_sections_free(struct packed_sections *sections)
{
    ARRAY_FREE(sections->list);
}

struct unpacker {
    enum packing packing;
    z_stream zlib;
    ZSTD_DStream *zstd;
    ZSTD_inBuffer in;
    unsigned char input[BLOCK_BYTES], output[BLOCK_BYTES];
};

/* Returns how much it has put into `output`; -1 for damaged data. */
static ssize_t unpack_some(struct unpacker *unpacker, size_t room)
{
    ZSTD_inBuffer *in = &unpacker->in;
    ZSTD_outBuffer out = {unpacker->output, room, 0};
    if (unpacker->packing == PACKING_ZSTD)
        return ZSTD_isError(ZSTD_decompressStream(unpacker->zstd, &out, in)) ? -1
                                                                             : (ssize_t)out.pos;
    if (unpacker->packing == PACKING_NONE) {
        size_t size = MIN(room, in->size - in->pos);
        memcpy(unpacker->output, unpacker->input + in->pos, size);
        in->pos += size;
        return (ssize_t)size;
    }
    z_stream *zlib = &unpacker->zlib;
    zlib->next_in = unpacker->input + in->pos;
    zlib->avail_in = (uInt)(in->size - in->pos);
    zlib->next_out = unpacker->output;
    zlib->avail_out = (uInt)room;
    int status = inflate(zlib, Z_NO_FLUSH);
    in->pos = in->size - zlib->avail_in;
    if (status == Z_STREAM_END) /* a linker may have joined several streams */
        status = inflateReset(zlib);
    return status == Z_OK || status == Z_BUF_ERROR ? (ssize_t)(room - zlib->avail_out) : -1;
}

static bool copy_section(struct unpacker *unpacker, int from, const struct packed_section *section,
                         int to, uint64_t offset)
{
    uint64_t read = 0;
    unpacker->packing = section->packing;
    unpacker->in = (ZSTD_inBuffer){unpacker->input, 0, 0};
    inflateReset(&unpacker->zlib);
    ZSTD_initDStream(unpacker->zstd);
    for (uint64_t written = 0; written < section->unpacked_size;) {
        size_t before = unpacker->in.pos;
        ssize_t made = unpack_some(unpacker, MIN(BLOCK_BYTES, section->unpacked_size - written));
        errno = made < 0 ? EBADMSG : ENOSPC;
        if (made < 0 ||
            pwrite(to, unpacker->output, (size_t)made, (off_t)(offset + written)) != made)
            return false;
        written += (uint64_t)made;
        if (made || unpacker->in.pos != before)
            continue;
        errno = EBADMSG;
        ssize_t got = pread(from, unpacker->input, MIN(BLOCK_BYTES, section->size - read),
                            (off_t)(section->offset + read));
        if (got <= 0)
            return false;
        read += (uint64_t)got;
        unpacker->in = (ZSTD_inBuffer){unpacker->input, (size_t)got, 0};
    }
    return true;
}

static void add_section_header(struct bytes *table, bool wide, size_t name, Elf64_Word type,
                               uint64_t offset, uint64_t size)
{
    Elf64_Shdr header = {(Elf64_Word)name, type, .sh_offset = offset, .sh_size = size};
    Elf32_Shdr narrow = {(Elf32_Word)name, type, .sh_offset = (Elf32_Off)offset,
                         .sh_size = (Elf32_Word)size};
    bytes_add(table, wide ? (void *)&header : &narrow, wide ? sizeof header : sizeof narrow);
}

static bool write_file_header(int copy, const GElf_Ehdr *original, uint64_t table_offset,
                              Elf64_Half count)
{
    Elf64_Ehdr header = {.e_type = ET_DYN,
                         .e_machine = original->e_machine,
                         .e_version = EV_CURRENT,
                         .e_shoff = table_offset,
                         .e_ehsize = sizeof header,
                         .e_shentsize = sizeof(Elf64_Shdr),
                         .e_shnum = count,
                         .e_shstrndx = (Elf64_Half)(count - 1)};
    Elf32_Ehdr narrow = {.e_type = ET_DYN,
                         .e_machine = original->e_machine,
                         .e_version = EV_CURRENT,
                         .e_shoff = (Elf32_Off)table_offset,
                         .e_ehsize = sizeof narrow,
                         .e_shentsize = sizeof(Elf32_Shdr),
                         .e_shnum = count,
                         .e_shstrndx = header.e_shstrndx};
    memcpy(header.e_ident, original->e_ident, EI_NIDENT);
    memcpy(narrow.e_ident, original->e_ident, EI_NIDENT);
    return (original->e_ident[EI_CLASS] == ELFCLASS64
                ? pwrite(copy, &header, sizeof header, 0)
                : pwrite(copy, &narrow, sizeof narrow, 0)) > 0;
}

static uint64_t aligned(uint64_t offset)
{
    return (offset + 7) & ~UINT64_C(7);
}

static bool write_copy(struct unpacker *unpacker, const struct packed_sections *sections, int copy)
{
    CLEANUP(bytes_free) struct bytes names = {0};
    CLEANUP(bytes_free) struct bytes table = {0};
    bool wide = sections->header.e_ident[EI_CLASS] == ELFCLASS64;
    uint64_t offset = sizeof(Elf64_Ehdr);
    bytes_add(&names, "", 1);
    add_section_header(&table, wide, 0, SHT_NULL, 0, 0);
    ARRAY_EACH(section, sections->list) {
        if (!copy_section(unpacker, sections->file, section, copy, offset))
            return false;
        add_section_header(&table, wide, names.data.count, SHT_PROGBITS, offset,
                           section->unpacked_size);
        bytes_add(&names, section->name, strlen(section->name) + 1);
        offset = aligned(offset + section->unpacked_size);
    }
    add_section_header(&table, wide, 0, SHT_STRTAB, offset, names.data.count);
    ARRAY_EXTEND(names.data, aligned(names.data.count));
    uint64_t table_offset = offset + names.data.count;
    bytes_add(&names, table.data.items, table.data.count);
    errno = ENOSPC;
    return pwrite(copy, names.data.items, names.data.count, (off_t)offset) ==
               (ssize_t)names.data.count &&
           write_file_header(copy, &sections->header, table_offset,
                             (Elf64_Half)(sections->list.count + 2));
}

bool packed_sections_unpack(const struct packed_sections *sections, int copy)
{
    AUTO_FREE struct unpacker *unpacker = memory_zeroed(1, sizeof *unpacker);
    unpacker->zstd = ZSTD_createDStream();
    if (!unpacker->zstd || inflateInit(&unpacker->zlib) != Z_OK)
        memory_exhausted();
    bool written = write_copy(unpacker, sections, copy);
    int code = errno;
    inflateEnd(&unpacker->zlib);
    ZSTD_freeDStream(unpacker->zstd);
    errno = code;
    return written;
}
