#include "symbolize/files/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static bool find_root(char *root, size_t size)
{
    const char *chosen = getenv("PERF_BUILDID_DIR");
    const char *home = getenv("HOME");
    if (!chosen && !home)
        return false;
    text_format(root, size, "%s%s", chosen ? chosen : home, chosen ? "" : "/.debug");
    return true;
}

int cache_open(const struct build_id *id, const char *kind)
{
    char root[PATH_MAX];
    struct build_id_text hex = build_id_text(id);
    if (!id->size || !find_root(root, sizeof root))
        return -1;
    int file = file_open_regular("%s/.build-id/%.2s/%s/%s", root, hex.text, hex.text + 2, kind);
    /* An old perf kept the file where the folder is now. */
    if (file < 0 && errno == ENOTDIR && !text_equal(kind, "debug"))
        file = file_open_regular("%s/.build-id/%.2s/%s", root, hex.text, hex.text + 2);
    return file;
}

static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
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
    for (off_t at = 0; (got = pread(from, block, sizeof block, at)) > 0; at += got)
        fwrite(block, 1, (size_t)got, output.stream);
    bool copied = !got && output_commit(&output, &error);
    output_discard(&output);
    struct stat status;
    /* Its age tells whether the source has changed since. */
    if (copied && fstat(from, &status) == 0)
        utimensat(AT_FDCWD, path, (struct timespec[]){status.st_atim, status.st_mtim}, 0);
    return copied && chmod(path, 0600) == 0;
}

void cache_keep(const struct build_id *id, const char *kind, const char *path, int file)
{
    char root[PATH_MAX];
    char copy[PATH_MAX];
    char link[PATH_MAX];
    struct build_id_text hex = build_id_text(id);
    AUTO_CLOSE int kept = cache_open(id, kind);
    if (kept >= 0 || !id->size || strstr(path, "/../") || !find_root(root, sizeof root))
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
