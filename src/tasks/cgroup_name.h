/* The name of a process's container, or else the path of its cgroup. Any thread. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum { CGROUP_NAME_SIZE = 256 };

/* From the text of /proc/PID/cgroup, which it cuts up. */
void cgroup_name_from(char *lines, char name[CGROUP_NAME_SIZE]);
/* False if the process is gone. */
bool cgroup_name_of_process(pid_t pid, char name[CGROUP_NAME_SIZE]);
