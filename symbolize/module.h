/* Modules: the things that code is mapped from, each known by its build id or inode.
 *
 * The thread that keeps the address spaces interns them. A module never changes or moves, so any
 * thread that was handed one may read it. Once nothing maps it, it is released: it then travels to
 * the reader behind the last samples in it, and the reader frees it when it has no use for it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/array.h"
#include "base/index.h"
#include "perf/module_id.h"

/* What others keep about a module. Each field has one thread. */
struct module_uses {
    /* The interning thread's. */
    uint32_t marked_in;         /* the last sweep that it was in use before */
    bool described;             /* a batch has told the reader of it */
    struct module_rules *rules; /* the cache of unwind rules owns this */
    /* The reader's. */
    struct module_state *symbols; /* the symbolizer owns this */
    /* Of JIT code: when another address space took over its process id, or 0. It orders nothing. */
    _Atomic uint64_t replaced_ns;
    /* Of JIT code: its process's jitdump file, which it owns; or NULL. It is set once. */
    _Atomic(const struct module *) dump;
    /* Of JIT code: the perf map that its recording holds, which it owns; or NULL. It is set once.
     */
    _Atomic(char *) recorded_map;
};

struct module {
    struct module_identity identity;
    uint32_t serial;      /* in order of arrival; unlike its address, never used again */
    uint64_t interned_ns; /* on the samples' clock */
    const char *path;
    const char *name;     /* as perf shows it */
    const char *function; /* of MODULE_FUNCTION; else empty */
    struct module_uses *uses;
};

struct module_list {
    ARRAY(const struct module *) list;
};

/* A zeroed registry is empty. */
struct modules {
    bool recorded; /* names BPF programs and deleted files as perf report does */
    ARRAY(const struct module *) list;
    struct index index;
    uint32_t sweeps;
    size_t new_since_sweep;
    uint32_t last_serial; /* also for the address spaces that share these modules */
};

const struct module *modules_intern(struct modules *modules, const struct module_identity *identity,
                                    const char *path);
/* `object` is its runtime's, such as "[python]". */
const struct module *modules_intern_function(struct modules *modules, const char *object,
                                             const char *path, const char *function,
                                             uint32_t first_line);
/* One that a saved profile describes: its identity and its three texts are read. */
const struct module *modules_intern_saved(struct modules *modules, const struct module *wanted);
void modules_free(struct modules *modules);

/* A sweep costs a look at every mapping, so it is due only when many modules have come. */
bool modules_need_sweep(const struct modules *modules);
void modules_mark(const struct modules *modules, const struct module *module);
/* Releases those that were not marked, or interned again, before this sweep or the last one. So a
 * program that is started again and again keeps its module. */
void modules_sweep(struct modules *modules, struct module_list *released);
/* One that is in no registry, and only serves to find its file. */
const struct module *module_create_alone(const struct module_identity *identity, const char *path);
/* For one of those, or a released one. */
void module_free(const struct module *module);
size_t module_bytes(const struct module *module);

bool module_is_kernel(const struct module *module);
