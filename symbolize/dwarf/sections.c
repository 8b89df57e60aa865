#include "symbolize/dwarf/sections.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"
#include "symbolize/dwarf/unpack.h"
#include "symbolize/elf/object.h"
#include "symbolize/files/root.h"

enum { MIB = 1024 * 1024 };

/* Without the ".debug_" or ".zdebug_" before them. The first tells whether a file is of use. */
static const char *const wanted_sections[] = {
    [DWARF_FOR_LINES] = "info,abbrev,line,line_str,str,str_offsets,addr,ranges,rnglists,sup",
    [DWARF_FOR_TYPES] =
        "info,abbrev,line,line_str,str,str_offsets,addr,ranges,rnglists,sup,loc,loclists,types",
    [DWARF_FOR_UNWINDING] = "frame",
};

static bool has_sections(Elf *elf, enum dwarf_purpose purpose)
{
    const char *list = wanted_sections[purpose];
    char name[32];
    GElf_Shdr header;
    text_format(name, sizeof name, ".debug_%.*s", (int)strcspn(list, ","), list);
    if (elf_find_section(elf, name, &header))
        return true;
    text_format(name, sizeof name, ".zdebug_%.*s", (int)strcspn(list, ","), list);
    return elf_find_section(elf, name, &header) != NULL;
}

int dwarf_file_locate(const struct symbol_sources *sources, const struct module *module, pid_t pid,
                      int file, Elf *elf, enum dwarf_purpose purpose)
{
    if (has_sections(elf, purpose))
        return fcntl(file, F_DUPFD_CLOEXEC, 0);
    struct debug_request request = {module, pid, elf_build_id(elf), NULL, 0};
    request.link = dwelf_elf_gnu_debuglink(elf, &request.link_crc);
    AUTO_CLOSE int debug_file = locate_debug_file(sources, &request);
    Elf *debug_elf = debug_file < 0 ? NULL : elf_begin(debug_file, ELF_C_READ, NULL);
    bool usable = debug_elf && has_sections(debug_elf, purpose);
    elf_end(debug_elf);
    return usable ? take_descriptor(&debug_file) : -1;
}

/* DWARF 5's link, which both files have: a version, a flag, a name and a checksum after its length.
 */
static struct build_id read_supplement_link(Elf *elf, const char **name)
{
    enum { NAME_AT = 3 };
    GElf_Shdr header;
    const Elf_Data *data = elf_section_named(elf, ".debug_sup", &header);
    *name = data && data->d_size > NAME_AT ? (const char *)data->d_buf + NAME_AT : NULL;
    size_t size = *name ? data->d_size - NAME_AT : 0;
    size_t used = *name ? strnlen(*name, size) + 2 : 0;
    return used < size ? build_id_from(*name + used, size - used) : (struct build_id){0};
}

static bool is_shared_file(int file, const struct build_id *wanted)
{
    const char *name;
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    struct build_id id = elf_build_id(elf);
    id = id.size ? id : read_supplement_link(elf, &name);
    elf_end(elf);
    return build_id_equal(&id, wanted);
}

int dwarf_file_locate_shared(const struct symbol_sources *sources, const struct module *module,
                             pid_t pid, const char *owner_path, Dwarf *dwarf)
{
    const char *name;
    const void *id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id);
    struct debug_request request = {module, pid,
                                    size > 0 ? build_id_from(id, (size_t)size)
                                             : read_supplement_link(dwarf_getelf(dwarf), &name),
                                    NULL, 0};
    if (!request.build_id.size)
        return -1;
    int folder = *name == '/' ? 0 : (int)(text_base_name(owner_path) - owner_path);
    char root[PATH_MAX];
    locate_root(sources, pid, root, sizeof root);
    const char *const roots[] = {"", root};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        AUTO_CLOSE int named = root_open_file(roots[i], "%.*s%s", folder, owner_path, name);
        if (named >= 0 && is_shared_file(named, &request.build_id))
            return take_descriptor(&named);
    }
    return locate_debug_file(sources, &request);
}

/* Nameless, on a disk that keeps as much again free. */
static int create_on_disk(const char *folder, uint64_t bytes)
{
    struct statfs system;
    AUTO_CLOSE int file = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (file < 0 || fstatfs(file, &system) != 0 || system.f_type == TMPFS_MAGIC ||
        system.f_type == RAMFS_MAGIC || system.f_bavail * (uint64_t)system.f_bsize / 2 < bytes)
        return -1;
    return take_descriptor(&file);
}

static int create_copy(struct dwarf_file *opened, uint64_t bytes, size_t budget_bytes,
                       struct error *error)
{
    const char *chosen = getenv("TMPDIR");
    const char *folder = chosen && *chosen ? chosen : "/var/tmp";
    int file = bytes > budget_bytes / 4 ? create_on_disk(folder, bytes) : -1;
    if (file < 0 && bytes <= budget_bytes) {
        opened->memory_bytes = bytes;
        file = memfd_create("dwarf", MFD_CLOEXEC);
    }
    if (file < 0) {
        error_set(error, false, ENOSPC,
                  "its debug data unpack to %ju MiB, which fit neither in the memory budget nor on "
                  "a disk in %s",
                  (uintmax_t)(bytes + MIB - 1) / MIB, folder);
        error_set_fix(error, "set TMPDIR to a disk with room, or raise --max-memory");
    }
    return file;
}

bool dwarf_file_open(struct dwarf_file *opened, int file, enum dwarf_purpose purpose,
                     size_t budget_bytes, struct error *error)
{
    AUTO_CLOSE int original = file;
    CLEANUP(packed_sections_free) struct packed_sections sections;
    *opened = (struct dwarf_file){0};
    if (!packed_sections_find(&sections, original, wanted_sections[purpose]))
        return fail(error, EINVAL, "its debug file is damaged");
    AUTO_CLOSE int copy = sections.any_compressed
                              ? create_copy(opened, sections.unpacked_bytes, budget_bytes, error)
                              : -1;
    if (sections.any_compressed && copy < 0)
        return false;
    if (copy >= 0 && !packed_sections_unpack(&sections, copy))
        return fail_system(error, "its debug data cannot be unpacked");
    /* If the owner cuts the file short, the program's handler of SIGBUS supplies zeros. */
    opened->elf = elf_begin(copy >= 0 ? copy : original, ELF_C_READ_MMAP, NULL);
    opened->file = opened->elf ? take_descriptor(copy >= 0 ? &copy : &original) : -1;
    if (!opened->elf || !dwarf_file_restart(opened)) {
        dwarf_file_close(opened);
        return fail(error, EINVAL, "its debug file cannot be read");
    }
    if (purpose == DWARF_FOR_UNWINDING) { /* many of these stay open */
        elf_cntl(opened->elf, ELF_C_FDDONE);
        cleanup_descriptor(&opened->file);
    }
    return true;
}

bool dwarf_file_restart(struct dwarf_file *opened)
{
    dwarf_end(opened->dwarf);
    dwarf_file_drop_pages(opened);
    opened->dwarf = dwarf_begin_elf(opened->elf, DWARF_C_READ, NULL);
    return opened->dwarf != NULL;
}

void dwarf_file_drop_pages(const struct dwarf_file *opened)
{
    size_t size = 0;
    char *start = opened->elf ? elf_rawfile(opened->elf, &size) : NULL;
    /* A large block from malloc, which libelf falls back on, does not start on a page. */
    if (start && (uintptr_t)start % (size_t)getpagesize() == 0 && size > MIB)
        madvise(start, size, MADV_DONTNEED);
}

void dwarf_file_close(struct dwarf_file *opened)
{
    if (!opened->elf)
        return;
    dwarf_end(opened->dwarf);
    elf_end(opened->elf);
    cleanup_descriptor(&opened->file);
    *opened = (struct dwarf_file){0};
}
