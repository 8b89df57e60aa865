/* Modules: the things that code is mapped from, each known by its build id or inode.
 *
 * One thread interns them. A module never changes or moves, so any thread that was handed one may
 * read it until the registry is freed. */
#pragma once

#include <stdbool.h>

#include "base/pool.h"
#include "perf/module_id.h"

struct module {
    struct module_identity identity;
    uint32_t index; /* dense, in order of arrival */
    const char *path;
    const char *name; /* as perf shows it */
};

struct modules {
    bool recorded; /* names BPF programs and deleted files as perf report does */
    struct pool keys;
    struct arena arena;
    ARRAY(const struct module *) list;
    uint32_t last_serial; /* for the address spaces that share these modules */
};

const struct module *modules_intern(struct modules *modules, const struct module_identity *identity,
                                    const char *path);
void modules_free(struct modules *modules);

bool module_is_kernel(const struct module *module);
