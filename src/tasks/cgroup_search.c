#include "tasks/cgroup_search.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <mntent.h>

#include "base/text.h"
#include "tasks/cgroup_names.h"

/* perf events follow the v1 perf_event hierarchy where one is mounted, and else the v2 one. */
void cgroup_find_root(char *root, size_t size)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    text_copy(root, size, "/sys/fs/cgroup");
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        bool version_1 = text_equal(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event");
        if (version_1 || text_equal(mount->mnt_type, "cgroup2"))
            text_copy(root, size, mount->mnt_dir);
        if (version_1)
            break;
    }
    if (mounts)
        endmntent(mounts);
}

static bool is_called(const char *folder, const char *name, struct cgroup_names *names)
{
    enum { SHORTEST_ID = 4 };
    const char *id = cgroup_container_id(folder);
    if (id)
        return (strlen(name) >= SHORTEST_ID && text_starts_with(id, name)) ||
               text_equal(cgroup_names_of(names, folder)->container, name);
    return text_equal(folder, name) ||
           (text_starts_with(folder, name) && text_equal(folder + strlen(name), ".service")) ||
           (text_starts_with(folder, "lxc.payload.") &&
            text_equal(folder + strlen("lxc.payload."), name));
}

/* Leaves the path as it is if there is none. False if there are several. */
static bool search(char *root, const char *name, char path[PATH_MAX], struct error *error)
{
    CLEANUP(cgroup_names_free) struct cgroup_names names = {0};
    FTS *tree = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    size_t found = 0;
    for (FTSENT *entry; tree && found < 2 && (entry = fts_read(tree));) {
        if (entry->fts_info != FTS_D || !entry->fts_level ||
            !is_called(entry->fts_name, name, &names))
            continue;
        fts_set(tree, entry, FTS_SKIP);
        if (!found++) {
            text_copy(path, PATH_MAX, entry->fts_path);
            continue;
        }
        error_set(error, true, 0, "several cgroups are called '%s'", name);
        error_set_fix(error, "give a path, such as %s or %s", path + strlen(root) + 1,
                      entry->fts_path + strlen(root) + 1);
    }
    if (tree)
        fts_close(tree);
    return found < 2;
}

int cgroup_open(const char *name, struct error *error)
{
    char root[PATH_MAX];
    char path[PATH_MAX];
    cgroup_find_root(root, sizeof root);
    text_format(path, sizeof path, "%s/%s", text_starts_with(name, root) ? "" : root, name);
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 && errno == ENOENT && !strchr(name, '/')) {
        if (!search(root, name, path, error))
            return -1;
        directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    }
    if (directory < 0) {
        error_set_system(error, "cannot open the cgroup '%s'", name);
        error_set_fix(error, "give a running service, a container, or a path below %s", root);
    }
    return directory;
}
