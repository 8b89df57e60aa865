#include "tasks/cgroup_name.h"

#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

enum { CONTAINER_ID_LENGTH = 64, SHORT_ID_LENGTH = 12 };

/* The first that a path has. */
static const struct {
    const char *mark, *name;
} runtimes[] = {{"libpod", "podman"}, {"docker", "docker"}, {"kubepods", "k8s"}, {"", "container"}};

/* The unified hierarchy; where that is unused, the last other one that is in use. */
static const char *choose_path(char *lines)
{
    const char *chosen = "/";
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *path = strstr(line, ":/");
        if (!path || !path[2])
            continue;
        chosen = path + 1;
        if (text_starts_with(line, "0::"))
            break;
    }
    return chosen;
}

void cgroup_name_from(char *lines, char name[CGROUP_NAME_SIZE])
{
    const char *path = choose_path(lines);
    text_copy(name, CGROUP_NAME_SIZE, path);
    for (const char *at = path; *at; at++) {
        size_t digits = strspn(at, "0123456789abcdef");
        for (size_t i = 0; digits == CONTAINER_ID_LENGTH && i < COUNT_OF(runtimes); i++) {
            if (strstr(path, runtimes[i].mark)) {
                text_format(name, CGROUP_NAME_SIZE, "%s %.*s", runtimes[i].name, SHORT_ID_LENGTH,
                            at);
                return;
            }
        }
        at += digits ? digits - 1 : 0;
    }
}

bool cgroup_name_of_process(pid_t pid, char name[CGROUP_NAME_SIZE])
{
    char lines[4096];
    if (!file_read(lines, sizeof lines, "/proc/%d/cgroup", pid))
        return false;
    cgroup_name_from(lines, name);
    return true;
}
