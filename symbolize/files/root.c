#include "symbolize/files/root.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/user/lent.h"

struct root_path root_of_process(pid_t pid)
{
    struct root_path root;
    text_format(root.path, sizeof root.path, "/proc/%d/root", pid);
    return root;
}

/* Before Linux 5.6, or where a sandbox forbids openat2(): no link is followed, and no "..". */
static int walk_down(int root, const char *path)
{
    AUTO_FREE char *copy = memory_copy_string(path);
    int reached = fcntl(root, F_DUPFD_CLOEXEC, 0);
    for (char *rest = copy, *name; reached >= 0 && (name = strsep(&rest, "/"));) {
        if (!*name)
            continue;
        AUTO_CLOSE int folder = reached;
        errno = EXDEV;
        reached =
            text_equal(name, "..") ? -1 : openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    }
    return reached;
}

static int resolve_inside(int root, const char *path)
{
    enum { MOST_TRIES = 16 }; /* a rename anywhere spoils a try that has ".." in it */
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    for (int tries = 1;; tries++) {
        int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
        if (handle < 0 && (errno == ENOSYS || errno == EPERM))
            return walk_down(root, path);
        if (handle >= 0 || errno != EAGAIN || tries == MOST_TRIES)
            return handle;
    }
}

static int open_root(const char *root)
{
    INSPECTING_OTHERS;
    return open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int root_open_file(const char *root, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    if (!*root)
        return file_open_regular("%s", path);
    AUTO_CLOSE int folder = open_root(root);
    AUTO_CLOSE int handle = folder < 0 ? -1 : resolve_inside(folder, path);
    if (handle >= 0)
        return file_open_regular("/proc/self/fd/%d", handle);
    /* A folder that the user has put together for --symfs can be made of links to our own files. */
    return text_starts_with(root, "/proc/") ? -1 : file_open_regular("%s/%s", root, path);
}
