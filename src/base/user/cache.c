#include "base/user/cache.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/user/home.h"

static bool is_own(const char *folder)
{
    struct stat status;
    return stat(folder, &status) == 0 && status.st_uid == geteuid();
}

static bool enter(char path[PATH_MAX], const char *name)
{
    bool may_make = is_own(path);
    text_append(path, PATH_MAX, "/%s", name);
    if (may_make)
        mkdir(path, 0700);
    return is_own(path);
}

bool cache_file_path(const char *name, char path[PATH_MAX])
{
    const char *chosen = secure_getenv("XDG_CACHE_HOME");
    const char *start = chosen && *chosen ? chosen : secure_getenv("HOME");
    text_copy(path, PATH_MAX, start ? start : "");
    if (*path != '/' || home_is_foreign(path) || (start != chosen && !enter(path, ".cache")) ||
        !enter(path, "pmutop"))
        return false;
    text_append(path, PATH_MAX, "/%s", name);
    return true;
}

int cache_file_open(const char *path, size_t *size)
{
    struct stat status;
    uint64_t sum;
    AUTO_CLOSE int file = file_open_regular("%s", path);
    if (file < 0 || fstat(file, &status) != 0 || status.st_uid != geteuid() ||
        status.st_mode & (S_IWGRP | S_IWOTH) || (size_t)status.st_size < sizeof sum)
        return -1;
    *size = (size_t)status.st_size - sizeof sum;
    bool is_whole = pread(file, &sum, sizeof sum, (off_t)*size) == sizeof sum &&
                    sum == file_checksum(file, *size);
    return is_whole ? take_descriptor(&file) : -1;
}

void cache_file_write(const char *path, const struct iovec *parts, size_t count)
{
    CLEANUP(output_discard) struct output output = {0};
    struct error error;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_FSIZE, &limit); /* whose signal would end us */
    if (limit.rlim_cur != RLIM_INFINITY || !output_open(&output, path, &error) ||
        fchmod(fileno(output.stream), 0600) != 0)
        return;
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += fwrite(parts[i].iov_base, 1, parts[i].iov_len, output.stream);
    fflush(output.stream);
    uint64_t sum = file_checksum(fileno(output.stream), size);
    fwrite(&sum, sizeof sum, 1, output.stream);
    output_commit(&output, &error);
}
