/* Finds the cgroup that a user means. Any thread. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Where the cgroups are mounted. */
void cgroup_find_root(char *root, size_t size);
/* By its path below the cgroup mount; or else by its unit, with or without ".service", or by the
 * name or the start of the id of its container. Gives its folder, or -1. */
int cgroup_open(const char *name, struct error *error);
