#include "symbolize/files/cache.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/user/home.h"

/* The one that the environment names, or with `to_write` root's own in place of a user's. */
static bool find_root(char root[PATH_MAX], bool to_write)
{
    const char *chosen = secure_getenv("PERF_BUILDID_DIR");
    const char *home = secure_getenv("HOME");
    if (!chosen && !home)
        return false;
    text_format(root, PATH_MAX, "%s%s", chosen ? chosen : home, chosen ? "" : "/.debug");
    if (!to_write || !home_is_foreign(root))
        return true;
    bool found = home_find_own(root);
    text_append(root, PATH_MAX, "/.debug");
    return found;
}

/* What one of the caches has for a build. */
struct entry {
    int file;
    uint64_t size;
    int sum_file; /* only our own copies have one */
};

static void entry_close(struct entry *entry)
{
    cleanup_descriptor(&entry->file);
    cleanup_descriptor(&entry->sum_file);
}

static struct entry entry_open(const struct build_id *id, const char *kind, bool to_write)
{
    char root[PATH_MAX];
    struct stat status;
    struct entry entry = {-1, 0, -1};
    struct build_id_text hex = build_id_text(id);
    if (!id->size || !find_root(root, to_write))
        return entry;
    text_append(root, sizeof root, "/.build-id/%.2s/%s", hex.text, hex.text + 2);
    entry.file = file_open_regular("%s/%s", root, kind);
    /* An old perf kept the file where the folder is now. */
    if (entry.file < 0 && errno == ENOTDIR && !text_equal(kind, "debug"))
        entry.file = file_open_regular("%s", root);
    entry.size = entry.file >= 0 && fstat(entry.file, &status) == 0 ? (uint64_t)status.st_size : 0;
    entry.sum_file = file_open_regular("%s/%s.sum", root, kind);
    return entry;
}

static bool list_is_whole(const struct entry *entry)
{
    char *text = mmap(NULL, entry->size, PROT_READ, MAP_PRIVATE, entry->file, 0);
    if (text == MAP_FAILED)
        return false;
    bool is_whole = text[entry->size - 1] == '\n' && !memchr(text, '\0', entry->size) &&
                    (!memmem(text, entry->size, " _stext\n", strlen(" _stext\n")) ||
                     memmem(text, entry->size, " _etext\n", strlen(" _etext\n")));
    munmap(text, entry->size);
    return is_whole;
}

/* The table of sections comes last. */
static bool elf_is_whole(const struct entry *entry)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (pread(entry->file, &header, sizeof header, 0) != sizeof header)
        return false;
    bool is_wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
    uint64_t start = is_wide ? header.wide.e_shoff : header.narrow.e_shoff;
    uint64_t size = is_wide ? header.wide.e_shnum * sizeof(Elf64_Shdr)
                            : header.narrow.e_shnum * sizeof(Elf32_Shdr);
    return start <= entry->size && size <= entry->size - start;
}

/* A build id says nothing of the rest of a file. Of perf's copies only the shape can be checked. */
static bool entry_is_whole(const struct entry *entry, const char *kind)
{
    uint64_t sum;
    if (!entry->size)
        return false;
    if (entry->sum_file < 0)
        return text_equal(kind, "kallsyms") ? list_is_whole(entry) : elf_is_whole(entry);
    return pread(entry->sum_file, &sum, sizeof sum, 0) == sizeof sum &&
           sum == file_checksum(entry->file, entry->size);
}

int cache_open_larger(const struct build_id *id, const char *kind, uint64_t size)
{
    for (int to_write = 1; to_write >= 0; to_write--) {
        CLEANUP(entry_close) struct entry entry = entry_open(id, kind, to_write);
        if (entry.size > size && entry_is_whole(&entry, kind))
            return take_descriptor(&entry.file);
    }
    return -1;
}

int cache_open(const struct build_id *id, const char *kind)
{
    return cache_open_larger(id, kind, 0);
}

static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

static bool write_sum(const char *path, uint64_t sum)
{
    char beside[PATH_MAX];
    struct output output;
    struct error error;
    text_format(beside, sizeof beside, "%s.sum", path);
    if (!output_open(&output, beside, &error))
        return false;
    fwrite(&sum, sizeof sum, 1, output.stream);
    return output_commit(&output, &error);
}

/* Not a hard link, whose contents would change with a file that is overwritten in place. */
static bool copy_whole(int from, const char *path)
{
    struct output output;
    struct error error;
    char block[65536];
    ssize_t got;
    if (!output_open(&output, path, &error))
        return false;
    off_t size = 0;
    for (; (got = pread(from, block, sizeof block, size)) > 0; size += got)
        fwrite(block, 1, (size_t)got, output.stream);
    bool copied = !got && fflush(output.stream) == 0 && !ferror(output.stream) &&
                  write_sum(path, file_checksum(fileno(output.stream), (uint64_t)size)) &&
                  output_commit(&output, &error);
    output_discard(&output);
    struct stat status;
    /* Its age tells whether the source has changed since. */
    if (copied && fstat(from, &status) == 0)
        utimensat(AT_FDCWD, path, (struct timespec[]){status.st_atim, status.st_mtim}, 0);
    return copied && chmod(path, 0600) == 0;
}

/* A copy that cannot be checked stays only if it has more than the file has now. */
static bool is_kept(const struct build_id *id, const char *kind, int file)
{
    struct stat status;
    CLEANUP(entry_close) struct entry entry = entry_open(id, kind, true);
    return (entry.sum_file >= 0 || (text_equal(kind, "elf") && fstat(file, &status) == 0 &&
                                    entry.size > (uint64_t)status.st_size)) &&
           entry_is_whole(&entry, kind);
}

void cache_keep(const struct build_id *id, const char *kind, const char *path, int file)
{
    char root[PATH_MAX];
    char copy[PATH_MAX];
    char link[PATH_MAX];
    struct build_id_text hex = build_id_text(id);
    if (!id->size || strstr(path, "/../") || !find_root(root, true) || is_kept(id, kind, file))
        return;
    path += *path == '/';
    text_format(copy, sizeof copy, "%s/%s/%s/%s", root, path, hex.text, kind);
    make_parents(copy);
    if (!copy_whole(file, copy))
        return;
    text_format(copy, sizeof copy, "../../%s/%s", path, hex.text);
    text_format(link, sizeof link, "%s/.build-id/%.2s/%s", root, hex.text, hex.text + 2);
    make_parents(link);
    unlink(link);
    if (symlink(copy, link) != 0)
        return;
}
