/* A process's cgroup, and the service, container and pod that it stands for. Those are read from
 * its path and from the files that container runtimes keep; no daemon is asked. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/pool.h"

enum { CGROUP_NAME_SIZE = 256, CGROUP_PATH_SIZE = 1024 };

/* False if the process is gone. Any thread, as are the next three. */
bool cgroup_path_of_process(pid_t pid, char path[CGROUP_PATH_SIZE]);
struct cgroup_paths {
    char own[CGROUP_PATH_SIZE];    /* as above */
    char of_cpu[CGROUP_PATH_SIZE]; /* in that controller's hierarchy of version 1; or empty */
};

bool cgroup_paths_of_process(pid_t pid, struct cgroup_paths *paths);
/* The runtime and the id of its container, or else its path. `lines` is the text of
 * /proc/PID/cgroup, which it cuts up. */
void cgroup_name_from(char *lines, char name[CGROUP_NAME_SIZE]);
void cgroup_name_of_path(const char *path, char name[CGROUP_NAME_SIZE]);

/* Where the id of the innermost container begins in a path; or NULL. What only watches over a
 * container is none. */
const char *cgroup_container_id(const char *path);

/* Each is empty where it does not apply. */
struct cgroup_owners {
    char service[CGROUP_NAME_SIZE];   /* "nginx.service" */
    char container[CGROUP_NAME_SIZE]; /* its name; or else the start of its id */
    char pod[CGROUP_NAME_SIZE];       /* "NAMESPACE/NAME"; or else its uid */
};

/* Remembers the answers. A zeroed one is empty. One thread at a time. */
struct cgroup_names {
    struct pool paths;
    ARRAY(struct cgroup_owners) owners;
};

/* The answer lasts until the next question. */
const struct cgroup_owners *cgroup_names_of(struct cgroup_names *names, const char *path);
void cgroup_names_free(struct cgroup_names *names);
