/* Under sudo, HOME can be another user's, and root must leave nothing of its own there. Any thread.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* Whether we are root, and the path leads through a folder of another user's. */
bool home_is_foreign(const char *path);
/* Ours by the list of users, whatever HOME says. */
bool home_find_own(char path[PATH_MAX]);

struct home_visit {
    bool has_changed;
    uid_t user_before;
    gid_t group_before;
};

/* If the path is foreign, this thread uses files as that user until home_leave(). */
struct home_visit home_enter(const char *path);
void home_leave(struct home_visit *visit);
