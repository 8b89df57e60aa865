#include "base/user/home.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

/* Cuts the last name off. False at the top. */
static bool go_up(char *path)
{
    char *slash = strrchr(path, '/');
    if (text_equal(path, "/") || text_equal(path, "."))
        return false;
    if (slash)
        slash[slash == path] = '\0';
    else
        text_copy(path, PATH_MAX, ".");
    return true;
}

/* The innermost that is not root's, on the way to what exists of a path. */
static bool find_foreign(const char *path, struct stat *status)
{
    char existing[PATH_MAX];
    char real[PATH_MAX];
    if (geteuid())
        return false;
    text_copy(existing, sizeof existing, path);
    while (!realpath(existing, real))
        if (!go_up(existing))
            return false;
    do {
        if (stat(real, status) == 0 && status->st_uid)
            return true;
    } while (go_up(real));
    /* A link of the user's can lead to a folder of root's. */
    do {
        if (lstat(existing, status) == 0 && status->st_uid)
            return true;
    } while (go_up(existing));
    return false;
}

bool home_is_foreign(const char *path)
{
    struct stat status;
    return find_foreign(path, &status);
}

bool home_find_own(char path[PATH_MAX])
{
    char texts[4096];
    struct passwd entry;
    struct passwd *found = NULL;
    getpwuid_r(geteuid(), &entry, texts, sizeof texts, &found);
    text_copy(path, PATH_MAX, found ? found->pw_dir : "");
    return *path == '/' && !home_is_foreign(path);
}

struct home_visit home_enter(const char *path)
{
    struct stat status;
    struct home_visit visit = {.has_changed = find_foreign(path, &status)};
    if (visit.has_changed) {
        visit.group_before = (gid_t)setfsgid(status.st_gid);
        visit.user_before = (uid_t)setfsuid(status.st_uid);
    }
    return visit;
}

void home_leave(struct home_visit *visit)
{
    if (!visit->has_changed)
        return;
    setfsuid(visit->user_before);
    setfsgid(visit->group_before);
    visit->has_changed = false;
}
