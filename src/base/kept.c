#include "base/kept.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

static bool is_own(const char *folder)
{
    struct stat status;
    return stat(folder, &status) == 0 && status.st_uid == geteuid();
}

/* Under sudo, HOME can be another user's. */
static bool enter(char path[PATH_MAX], const char *name)
{
    bool may_make = is_own(path);
    text_append(path, PATH_MAX, "/%s", name);
    if (may_make)
        mkdir(path, 0700);
    return is_own(path);
}

bool kept_path(const char *name, char path[PATH_MAX])
{
    const char *chosen = secure_getenv("XDG_CACHE_HOME");
    const char *start = chosen && *chosen ? chosen : secure_getenv("HOME");
    text_copy(path, PATH_MAX, start ? start : "");
    if (*path != '/' || (start != chosen && !enter(path, ".cache")) || !enter(path, "pmutop"))
        return false;
    text_append(path, PATH_MAX, "/%s", name);
    return true;
}

int kept_open(const char *path)
{
    struct stat status;
    int file = file_open_regular("%s", path);
    if (file >= 0 && (fstat(file, &status) != 0 || status.st_uid != geteuid() ||
                      status.st_mode & (S_IWGRP | S_IWOTH)))
        cleanup_descriptor(&file);
    return file;
}

void kept_write(const char *path, const struct iovec *parts, size_t count)
{
    CLEANUP(output_discard) struct output output = {0};
    struct error error;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_FSIZE, &limit); /* whose signal would end us */
    if (limit.rlim_cur != RLIM_INFINITY || !output_open(&output, path, &error) ||
        fchmod(fileno(output.stream), 0600) != 0)
        return;
    for (size_t i = 0; i < count; i++)
        fwrite(parts[i].iov_base, 1, parts[i].iov_len, output.stream);
    output_commit(&output, &error);
}
