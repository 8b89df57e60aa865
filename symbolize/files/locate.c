#include "symbolize/files/locate.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/table.h"
#include "base/text.h"
#include "symbolize/files/cache.h"
#include "symbolize/files/download.h"
#include "symbolize/files/root.h"
#include "tasks/procfs.h"

struct build_id elf_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    return build_id_from(bytes, size > 0 ? (size_t)size : 0);
}

struct build_id file_build_id(int file)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    struct build_id id = elf_build_id(elf);
    elf_end(elf);
    return id;
}

static bool has_build_id(int file, const struct build_id *wanted)
{
    struct build_id found = file_build_id(file);
    return build_id_equal(&found, wanted);
}

/* On these, stat() and a mapping give different devices, and can differ in the inode's top. */
static bool renumbers_files(int file)
{
    struct statfs system;
    return fstatfs(file, &system) == 0 &&
           (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

/* A rebuilt file often gets the inode of the one that it replaces. */
static bool is_newer_than_recorded(int file, const struct stat *status,
                                   const struct module_identity *identity)
{
    long generation = 0;
    return (identity->recorded_ns && timespec_ns(status->st_mtim) > identity->recorded_ns) ||
           (identity->generation && ioctl(file, FS_IOC_GETVERSION, &generation) == 0 &&
            (uint32_t)generation != (uint32_t)identity->generation);
}

static bool is_module(int file, const struct module_identity *identity)
{
    struct stat status;
    if (identity->build_id.size)
        return has_build_id(file, &identity->build_id);
    if (!identity->inode || fstat(file, &status) != 0 ||
        is_newer_than_recorded(file, &status, identity) ||
        (identity->modified_ns && identity->modified_ns != timespec_ns(status.st_mtim)))
        return false;
    if (renumbers_files(file))
        return (uint32_t)status.st_ino == (uint32_t)identity->inode;
    return status.st_ino == identity->inode && status.st_dev == identity->device;
}

/* Takes the descriptor. */
static int keep_if_module(int file, const struct module *module)
{
    if (file >= 0 && !is_module(file, &module->identity)) {
        cleanup_descriptor(&file);
        errno = ESTALE;
    }
    return file;
}

bool locate_path_is(const char *path, const struct module_identity *identity)
{
    AUTO_CLOSE int file = file_open_regular("%s", path);
    return file >= 0 && is_module(file, identity);
}

struct mapped_file {
    const struct module *module;
    pid_t pid;
    int file;
};

static void open_through_mapping(void *context, const struct procfs_mapping *mapping)
{
    struct mapped_file *search = context;
    if (search->file < 0 && mapping->inode == search->module->identity.inode &&
        text_starts_with(mapping->path, search->module->path))
        search->file = file_open_regular("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, search->pid,
                                         mapping->start, mapping->end);
}

/* A process in a container can be gone before we look, but its neighbours have the same files. */
static int locate_through_neighbours(const struct module *module)
{
    CLEANUP(id_list_free) struct id_list all = {0};
    struct root {
        uint64_t key; /* the inode of a mount namespace */
    };
    TABLE(struct root) seen = {0};
    int file = -1;
    procfs_processes(&all);
    for (size_t i = all.ids.count; file < 0 && i-- > 0;) {
        struct stat status;
        AUTO_CLOSE int space = procfs_open(all.ids.items[i], "ns/mnt", O_PATH);
        uint64_t inode = space >= 0 && fstat(space, &status) == 0 ? status.st_ino : 0;
        if (!inode || TABLE_FIND(seen, &inode) != NO_ID)
            continue;
        TABLE_ADD(seen, &inode);
        file = keep_if_module(
            root_open_file(root_of_process(all.ids.items[i]).path, "%s", module->path), module);
    }
    TABLE_FREE(seen);
    return file;
}

static int locate_running(const struct module *module, pid_t pid)
{
    int file = keep_if_module(file_open_regular("%s", module->path), module);
    int first_errno = errno;
    if (file < 0)
        file =
            keep_if_module(root_open_file(root_of_process(pid).path, "%s", module->path), module);
    /* These two reach a file that has been deleted or replaced; the second needs privilege. */
    AUTO_CLOSE int program = file < 0 ? procfs_open(pid, "exe", O_PATH) : -1;
    if (program >= 0)
        file = keep_if_module(file_open_regular("/proc/self/fd/%d", program), module);
    if (file >= 0)
        return file;
    struct mapped_file search = {module, pid, -1};
    procfs_each_mapping(pid, open_through_mapping, &search);
    file = search.file >= 0 ? search.file : locate_through_neighbours(module);
    errno = first_errno;
    return file;
}

static int locate_in_cache(const struct module *module, uint64_t larger_than)
{
    const char *kind = module->identity.kind == MODULE_VDSO ? "vdso" : "elf";
    return keep_if_module(cache_open_larger(&module->identity.build_id, kind, larger_than), module);
}

static int locate_recorded(const struct symbol_sources *sources, const struct module *module)
{
    bool has_build_id = module->identity.build_id.size;
    if (sources->symfs) {
        /* With no build id to check, the user's word that these are the files is all there is. */
        int file = root_open_file(sources->symfs, "%s", module->path);
        if (has_build_id)
            file = keep_if_module(file, module);
        if (file >= 0)
            return file;
    }
    /* The file itself is the safer one, unless it has been stripped since. */
    struct stat status = {0};
    AUTO_CLOSE int original = keep_if_module(file_open_regular("%s", module->path), module);
    int first_errno = errno;
    if (original >= 0)
        fstat(original, &status);
    int file = locate_in_cache(module, (uint64_t)status.st_size);
    if (file < 0 && original < 0)
        file = keep_if_module(download_open_cached(&module->identity.build_id, DOWNLOAD_PROGRAM),
                              module);
    errno = first_errno;
    return file >= 0 ? file : take_descriptor(&original);
}

/* Every 64-bit process has the same vdso as we do. */
static int copy_own_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return -1;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    AUTO_CLOSE int file = memfd_create("vdso", MFD_CLOEXEC);
    return file >= 0 && write(file, header, size) == (ssize_t)size ? take_descriptor(&file) : -1;
}

struct build_id locate_own_vdso_id(void)
{
    AUTO_CLOSE int file = copy_own_vdso();
    return file_build_id(file);
}

static int locate_vdso(const struct symbol_sources *sources, const struct module *module)
{
    if (!sources->recorded)
        return copy_own_vdso();
    int file = keep_if_module(copy_own_vdso(), module);
    return file >= 0 ? file : locate_in_cache(module, 0);
}

int locate_module(const struct symbol_sources *sources, const struct module *module, pid_t pid,
                  struct error *error)
{
    int file = module->identity.kind == MODULE_VDSO ? locate_vdso(sources, module)
               : sources->recorded                  ? locate_recorded(sources, module)
                                                    : locate_running(module, pid);
    if (file >= 0)
        return file;
    if (sources->recorded)
        error_set(error, false, errno,
                  "no file here is the recorded %s (--symfs names a folder "
                  "that has it)",
                  module->path);
    else if (errno == ESTALE)
        error_set(error, false, errno, "%s is no longer the file that was mapped", module->path);
    else
        error_set_system(error, "cannot read %s", module->path);
    return -1;
}

void locate_root(const struct symbol_sources *sources, pid_t pid, char *root, size_t size)
{
    if (sources->recorded)
        text_copy(root, size, sources->symfs ? sources->symfs : "");
    else
        text_copy(root, size, root_of_process(pid).path);
}

static bool has_crc(int file, uint32_t wanted)
{
    unsigned char block[65536];
    uLong crc = crc32(0, NULL, 0);
    ssize_t got;
    for (off_t at = 0; (got = pread(file, block, sizeof block, at)) > 0; at += got)
        crc = crc32(crc, block, (uInt)got);
    return crc == wanted;
}

/* Takes the descriptor. */
static int keep_if_debug_file(int file, const struct debug_request *request)
{
    if (file >= 0 && !(request->build_id.size ? has_build_id(file, &request->build_id)
                                              : has_crc(file, request->link_crc)))
        cleanup_descriptor(&file);
    return file;
}

static int locate_debug_below(const char *root, const struct debug_request *request)
{
    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", ".debug/"}, {"/usr/lib/debug", ""}};
    struct build_id_text hex = build_id_text(&request->build_id);
    int file = -1;
    if (request->build_id.size)
        file = keep_if_debug_file(
            root_open_file(root, "/usr/lib/debug/.build-id/%.2s/%s.debug", hex.text, hex.text + 2),
            request);
    if (!request->link || strchr(request->link, '/'))
        return file;
    const char *path = request->module->path;
    const char *base = text_base_name(path);
    /* A link with the module's own name would find the module. */
    for (size_t i = text_equal(base, request->link); file < 0 && i < COUNT_OF(places); i++)
        file = keep_if_debug_file(root_open_file(root, "%s%.*s%s%s", places[i].before,
                                                 (int)(base - path), path, places[i].after,
                                                 request->link),
                                  request);
    return file;
}

int locate_debug_file(const struct symbol_sources *sources, const struct debug_request *request)
{
    char path[PATH_MAX];
    int file = sources->symfs ? locate_debug_below(sources->symfs, request) : -1;
    if (file < 0)
        file = locate_debug_below("", request);
    if (file < 0 && !sources->recorded) {
        locate_root(sources, request->pid, path, sizeof path);
        file = locate_debug_below(path, request);
    }
    if (file < 0)
        file = keep_if_debug_file(cache_open(&request->build_id, "debug"), request);
    if (file < 0)
        file = keep_if_debug_file(download_open_cached(&request->build_id, DOWNLOAD_DEBUG_FILE),
                                  request);
    return file;
}
