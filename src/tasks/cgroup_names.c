#include "tasks/cgroup_names.h"

#include <fcntl.h>
#include <jansson.h>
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
static const char *cgroup_path_from(char *lines)
{
    const char *chosen = "/";
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *path = strstr(line, ":/");
        if (!path || !path[2])
            continue;
        if (text_ends_with(line, " (deleted)"))
            line[strlen(line) - strlen(" (deleted)")] = '\0';
        chosen = path + 1;
        if (text_starts_with(line, "0::"))
            break;
    }
    return chosen;
}

bool cgroup_paths_of_process(pid_t pid, struct cgroup_paths *paths)
{
    char lines[4096];
    if (!file_read(lines, sizeof lines, "/proc/%d/cgroup", pid))
        return false;
    const char *line = strstr(lines, ":cpu:") ? strstr(lines, ":cpu:") : strstr(lines, ":cpu,");
    const char *path = line ? line + strcspn(line, "/\n") : "";
    text_copy_span(paths->of_cpu, sizeof paths->of_cpu, path, strcspn(path, "\n"));
    text_copy(paths->own, sizeof paths->own, cgroup_path_from(lines));
    return true;
}

bool cgroup_path_of_process(pid_t pid, char path[CGROUP_PATH_SIZE])
{
    struct cgroup_paths paths;
    if (!cgroup_paths_of_process(pid, &paths))
        return false;
    text_copy(path, CGROUP_PATH_SIZE, paths.own);
    return true;
}

const char *cgroup_container_id(const char *path)
{
    const char *found = NULL;
    for (const char *at = path; *at; at++) {
        size_t digits = strspn(at, "0123456789abcdef");
        if (digits == CONTAINER_ID_LENGTH &&
            !(at - path >= 7 && text_starts_with(at - 7, "conmon-")))
            found = at;
        at += digits ? digits - 1 : 0;
    }
    return found;
}

void cgroup_name_of_path(const char *path, char name[CGROUP_NAME_SIZE])
{
    const char *id = cgroup_container_id(path);
    size_t runtime = 0;
    while (!strstr(path, runtimes[runtime].mark))
        runtime++;
    if (id)
        text_format(name, CGROUP_NAME_SIZE, "%s %.*s", runtimes[runtime].name, SHORT_ID_LENGTH, id);
    else
        text_copy(name, CGROUP_NAME_SIZE, path);
}

void cgroup_name_from(char *lines, char name[CGROUP_NAME_SIZE])
{
    cgroup_name_of_path(cgroup_path_from(lines), name);
}

static json_t *load_json(int file)
{
    AUTO_CLOSE int own = file;
    AUTO_FCLOSE FILE *stream = own < 0 ? NULL : fdopen(take_descriptor(&own), "r");
    return stream ? json_loadf(stream, 0, NULL) : NULL;
}

static void name_by_docker(const char *id, char name[CGROUP_NAME_SIZE])
{
    json_t *config =
        load_json(file_open_regular("/var/lib/docker/containers/%s/config.v2.json", id));
    const char *found = json_string_value(json_object_get(config, "Name"));
    if (found && *found)
        text_copy(name, CGROUP_NAME_SIZE, found + (*found == '/'));
    json_decref(config);
}

static void name_by_podman(const char *id, char name[CGROUP_NAME_SIZE])
{
    json_t *all = load_json(
        file_open_regular("/var/lib/containers/storage/overlay-containers/containers.json"));
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *container = json_array_get(all, i);
        const char *own = json_string_value(json_object_get(container, "id"));
        const char *found =
            json_string_value(json_array_get(json_object_get(container, "names"), 0));
        if (own && found && text_equal(own, id))
            text_copy(name, CGROUP_NAME_SIZE, found);
    }
    json_decref(all);
}

/* The kubelet names its logs POD_NAMESPACE_CONTAINER-ID.log, and its folders NAMESPACE_POD_UID.
 * Gives what comes before the `end`, or leaves the text as it is. */
static bool find_log(const char *folder, const char *end, char start[CGROUP_NAME_SIZE])
{
    AUTO_CLOSEDIR DIR *logs = directory_open_at(AT_FDCWD, "%s", folder);
    for (const char *name; (name = directory_next(logs));) {
        if (text_ends_with(name, end) && memchr(name, '_', strlen(name) - strlen(end))) {
            text_copy_span(start, CGROUP_NAME_SIZE, name, strlen(name) - strlen(end));
            return true;
        }
    }
    return false;
}

static void name_container(const char *start, char name[CGROUP_NAME_SIZE])
{
    char id[CONTAINER_ID_LENGTH + 1];
    char end[sizeof id + 8];
    char log[CGROUP_NAME_SIZE];
    text_copy_span(id, sizeof id, start, CONTAINER_ID_LENGTH);
    text_copy_span(name, CGROUP_NAME_SIZE, id, SHORT_ID_LENGTH);
    text_format(end, sizeof end, "-%s.log", id);
    name_by_podman(id, name);
    name_by_docker(id, name);
    if (find_log("/var/log/containers", end, log))
        text_copy(name, CGROUP_NAME_SIZE, strrchr(log, '_') + 1);
}

/* "podUID" or "kubepods-burstable-podUID.slice", where systemd has underscores for the dashes. */
static void name_pod(const char *part, char name[CGROUP_NAME_SIZE])
{
    enum { SHORTEST_UID = 32 };
    char end[CGROUP_NAME_SIZE];
    const char *uid = text_starts_with(part, "pod") ? part + strlen("pod")
                      : strstr(part, "-pod")        ? strstr(part, "-pod") + strlen("-pod")
                                                    : "";
    size_t length = strspn(uid, "0123456789abcdef-_");
    if (length < SHORTEST_UID)
        return;
    text_copy_span(name, CGROUP_NAME_SIZE, uid, length);
    for (char *at = name; (at = strchr(at, '_'));)
        *at = '-';
    text_format(end, sizeof end, "_%s", name);
    if (find_log("/var/log/pods", end, name))
        *strchr(name, '_') = '/';
}

static void find_owners(const char *path, struct cgroup_owners *owners)
{
    AUTO_FREE char *copy = memory_copy_string(path);
    for (char *rest = copy, *part; (part = strsep(&rest, "/"));) {
        if (text_ends_with(part, ".service"))
            text_copy(owners->service, CGROUP_NAME_SIZE, part);
        if (text_starts_with(part, "lxc.payload."))
            text_copy(owners->container, CGROUP_NAME_SIZE, part + strlen("lxc.payload."));
        name_pod(part, owners->pod);
    }
    if (cgroup_container_id(path))
        name_container(cgroup_container_id(path), owners->container);
}

const struct cgroup_owners *cgroup_names_of(struct cgroup_names *names, const char *path)
{
    enum { MOST_REMEMBERED = 1024 };
    if (names->owners.count > MOST_REMEMBERED)
        cgroup_names_free(names);
    uint32_t id = pool_intern_string(&names->paths, path);
    if (id == names->owners.count) {
        ARRAY_EXTEND(names->owners, (size_t)id + 1);
        find_owners(path, &names->owners.items[id]);
    }
    return &names->owners.items[id];
}

void cgroup_names_free(struct cgroup_names *names)
{
    pool_free(&names->paths);
    ARRAY_FREE(names->owners);
}
