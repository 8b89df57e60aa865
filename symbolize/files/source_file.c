#include "symbolize/files/source_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "symbolize/files/root.h"
#include "tasks/procfs.h"

enum { LARGEST_FILE = 32 * 1024 * 1024 };

static int try_path(struct source_file *file, const char *before, const char *path)
{
    text_format(file->path, sizeof file->path, "%s%s%s", before, *before && *path != '/' ? "/" : "",
                path);
    return file_open_regular("%s", file->path);
}

/* "OLD=NEW" replaces the start of the path. A plain folder is tried with ever less of the path. */
static int open_mapped(struct source_file *file, const char *mapping, const char *path)
{
    const char *equals = strchr(mapping, '=');
    if (equals && access(mapping, F_OK) != 0) {
        size_t length = (size_t)(equals - mapping);
        return strncmp(path, mapping, length) == 0 ? try_path(file, equals + 1, path + length) : -1;
    }
    int found = -1;
    for (const char *rest = path; found < 0 && rest && *rest; rest = strchr(rest + 1, '/'))
        found = try_path(file, mapping, rest);
    return found;
}

/* A path that is not absolute may start in a project's folder, or as Java's in one of these. */
static int open_in_project(struct source_file *file, const char *root, const char *project,
                           const char *path)
{
    static const char *const folders[] = {
        "", "src/", "src/main/java/", "src/main/kotlin/", "src/main/scala/", "src/test/java/"};
    int found = -1;
    for (size_t i = 0; found < 0 && i < COUNT_OF(folders); i++) {
        text_format(file->path, sizeof file->path, "%s%s%s%s", project, *project ? "/" : "",
                    folders[i], path);
        found = root_open_file(root, "%s", file->path);
    }
    return found;
}

static int open_source(struct source_file *file, const struct symbol_sources *sources,
                       const char *path, pid_t pid)
{
    char root[PATH_MAX];
    char folder[PATH_MAX];
    int found = sources->source_folder ? open_mapped(file, sources->source_folder, path) : -1;
    if (found >= 0)
        return found;
    /* What a container has under that path goes before our own file of that name. */
    locate_root(sources, pid, root, sizeof root);
    found = *path == '/' || sources->recorded ? root_open_file(root, "%s", path) : -1;
    if (found < 0 && *path == '/')
        return try_path(file, "", path);
    if (found < 0 && !sources->recorded && procfs_working_folder(pid, folder, sizeof folder) &&
        (found = open_in_project(file, root, folder, path)) >= 0)
        return found;
    if (found < 0)
        return open_in_project(file, "", "", path);
    text_format(file->path, sizeof file->path, "%s%s%s", sources->recorded ? root : "",
                *root && *path != '/' ? "/" : "", path);
    return found;
}

bool source_file_read(struct source_file *file, const struct symbol_sources *sources,
                      const char *path, pid_t pid, struct error *error)
{
    struct stat status;
    *file = (struct source_file){0};
    AUTO_CLOSE int found = open_source(file, sources, path, pid);
    if (found < 0) {
        error_set(error, false, ENOENT, "the source file %s is not here", path);
        return fail_fix(error, "--source-dir says where it is");
    }
    if (fstat(found, &status) != 0 || status.st_size > LARGEST_FILE)
        return fail(error, EFBIG, "the source file %s is over %d MiB", file->path,
                    LARGEST_FILE >> 20);
    file->modified_ns = timespec_ns(status.st_mtim);
    file->contents = memory_zeroed((size_t)status.st_size + 1, 1);
    ssize_t size = read(found, file->contents, (size_t)status.st_size);
    if (size < 0)
        return fail_system(error, "cannot read %s", file->path);
    char *line = file->contents + (text_starts_with(file->contents, "\xef\xbb\xbf") ? 3 : 0);
    for (char *end; line < file->contents + size; line = end + 1) {
        end = memchr(line, '\n', (size_t)(file->contents + size - line));
        end = end ? end : file->contents + size;
        end[-(end > line && end[-1] == '\r')] = *end = '\0';
        ARRAY_PUSH(file->lines, line);
    }
    return true;
}

void source_file_free(struct source_file *file)
{
    free(file->contents);
    file->contents = NULL;
    ARRAY_FREE(file->lines);
}
