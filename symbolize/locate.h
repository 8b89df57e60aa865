/* Finding the very file that a module was mapped from, and its debug file. Never a file that only
 * has the same path. Any thread. */
#pragma once

#include <libelf.h>
#include <sys/types.h>

#include "base/error.h"
#include "symbolize/module.h"

struct symbol_sources {
    bool recorded;          /* the modules come from a recording, perhaps of another machine */
    bool same_machine;      /* a recording whose devices and inodes may be ours */
    const char *symfs;      /* a folder that stands for the root; or NULL */
    struct build_id kernel; /* of a recording, if it has one */
};

/* A descriptor, or -1. `pid` is a process that had the module mapped, or 0. */
int locate_module(const struct symbol_sources *sources, const struct module *module, pid_t pid,
                  struct error *error);

struct debug_request {
    const struct module *module;
    pid_t pid;
    struct build_id build_id;
    const char *link; /* from .gnu_debuglink, or NULL */
    uint32_t link_crc;
};

/* A descriptor, or -1. */
int locate_debug_file(const struct symbol_sources *sources, const struct debug_request *request);

struct build_id elf_build_id(Elf *elf);
struct build_id file_build_id(int file);
/* The folder of perf's build-id cache that holds a module's files. */
void locate_cache_folder(const struct build_id *id, char *path, size_t size);
