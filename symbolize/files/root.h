/* Opening a file as another process sees it. Its paths and its symbolic links are that process's to
 * choose, so none of them may lead out of its root. Any thread. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct root_path {
    char path[32];
};

struct root_path root_of_process(pid_t pid);

/* As file_open_regular(), with the folder `root` for "/". An empty one is our own root. */
int root_open_file(const char *root, const char *path_format, ...) PRINTF_LIKE(2);
