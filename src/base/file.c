#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/index.h"
#include "base/memory.h"
#include "base/text.h"

#define FORMAT_PATH(path, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(path, sizeof(path), format, arguments);                                          \
        va_end(arguments);                                                                         \
    } while (0)

bool file_read_at(int directory, const char *path, char *text, size_t size)
{
    AUTO_CLOSE int file = openat(directory, path, O_RDONLY | O_CLOEXEC);
    size_t used = 0;
    ssize_t got = file < 0 ? -1 : 0;
    while (file >= 0 && used + 1 < size && (got = read(file, text + used, size - 1 - used)) > 0)
        used += (size_t)got;
    if (got < 0)
        used = 0;
    if (used && text[used - 1] == '\n')
        used--;
    text[used] = '\0';
    return got >= 0;
}

bool file_read(char *text, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, path_format);
    return file_read_at(AT_FDCWD, path, text, size);
}

int64_t file_read_number(int64_t fallback, const char *path_format, ...)
{
    char path[PATH_MAX];
    char text[64];
    FORMAT_PATH(path, path_format);
    file_read_at(AT_FDCWD, path, text, sizeof text);
    char *end;
    int64_t value = strtoll(text, &end, 0);
    return end == text ? fallback : value;
}

int file_open_regular(const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, path_format);
    AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    /* Through the handle, so that it is still the file that was checked. */
    text_format(path, sizeof path, "/proc/self/fd/%d", handle);
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

uint64_t file_checksum(int file, uint64_t size)
{
    char block[65536];
    uint64_t sum = size;
    for (uint64_t at = 0; at < size; at += sizeof block) {
        ssize_t got = pread(file, block, MIN(sizeof block, size - at), (off_t)at);
        sum = hash_mix(sum, hash_bytes(block, (size_t)MAX(got, 0), at));
    }
    return sum;
}

DIR *directory_open_at(int parent, const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, path_format);
    AUTO_CLOSE int descriptor = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (directory)
        take_descriptor(&descriptor);
    return directory;
}

const char *directory_next(DIR *directory)
{
    const struct dirent *entry;
    while (directory && (entry = readdir(directory)))
        if (entry->d_name[0] != '.')
            return entry->d_name;
    return NULL;
}

/* Gives the nameless file, or else a new one, a name beside the output. */
static bool name_temporary(struct output *output)
{
    char nameless[32];
    text_format(nameless, sizeof nameless, "/proc/self/fd/%d",
                output->stream ? fileno(output->stream) : 0);
    for (unsigned attempt = 0; attempt < 100; attempt++) {
        text_format(output->temporary, sizeof output->temporary, "%s.%d-%u.part", output->path,
                    getpid(), attempt);
        if (output->stream
                ? linkat(AT_FDCWD, nameless, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW) == 0
                : (output->stream = fopen(output->temporary, "w+xe")) != NULL)
            return true;
        if (errno != EEXIST)
            break;
    }
    output->temporary[0] = '\0';
    return false;
}

/* Nameless where the file system allows, so that nothing is left if we are killed. */
static void open_temporary(struct output *output, const struct stat *replaced)
{
    char folder[PATH_MAX];
    size_t length = (size_t)(text_base_name(output->path) - output->path);
    text_format(folder, sizeof folder, "%.*s.", (int)length, output->path);
    AUTO_CLOSE int file = output->path[length] && access("/proc/self/fd", X_OK) == 0
                              ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666)
                              : -1;
    output->stream = file >= 0 ? fdopen(file, "w") : NULL;
    output->nameless = output->stream != NULL;
    if (output->nameless)
        take_descriptor(&file);
    else
        name_temporary(output);
    if (output->stream && replaced)
        fchmod(fileno(output->stream), replaced->st_mode & 0777);
}

bool output_open(struct output *output, const char *path, struct error *error)
{
    *output = (struct output){.stream = stdout, .path = "standard output"};
    if (!path || text_equal(path, "-"))
        return true;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    /* /dev/stdout and its like name an open file, which a rename would cut off from its owner. */
    bool in_place = exists && (!S_ISREG(status.st_mode) || text_starts_with(path, "/dev/std") ||
                               text_starts_with(path, "/dev/fd/"));
    if (in_place || !exists || !realpath(path, output->path))
        text_copy(output->path, sizeof output->path, path);
    if (in_place)
        output->stream = fopen(path, "ae");
    else
        open_temporary(output, exists ? &status : NULL);
    return output->stream || fail_system(error, "cannot write '%s'", path);
}

bool output_commit(struct output *output, struct error *error)
{
    bool written = fflush(output->stream) == 0 && !ferror(output->stream) &&
                   (!output->nameless || name_temporary(output)) &&
                   (!output->temporary[0] || rename(output->temporary, output->path) == 0);
    if (written)
        output->temporary[0] = '\0';
    else
        error_set_system(error, "cannot write %s", output->path);
    output_discard(output);
    return written;
}

void output_discard(struct output *output)
{
    if (!output->stream)
        return;
    if (output->stream != stdout && output->stream != stderr)
        fclose(output->stream);
    if (output->temporary[0])
        unlink(output->temporary);
    output->stream = NULL;
}
