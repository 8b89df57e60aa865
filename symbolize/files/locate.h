/* Finding the very file that a module was mapped from, and its debug file. Never a file that only
 * has the same path. Any thread. */
#pragma once

#include <libelf.h>
#include <sys/types.h>

#include "base/budget.h"
#include "base/error.h"
#include "symbolize/module.h"

enum symbol_purpose { PURPOSE_NAMES, PURPOSE_BUILD_IDS, PURPOSE_KEEP_FILES };

struct symbol_sources {
    enum symbol_purpose purpose; /* the last two serve a recording that is being made */
    bool recorded;               /* the modules come from a recording, perhaps of another machine */
    const char *symfs;           /* a folder that stands for its root; or NULL */
    const char *kallsyms;        /* a copy of its kernel's symbols; or NULL */
    const char *source_folder;   /* "FOLDER" or "OLD=NEW"; or NULL */
    bool native; /* an interpreter's own functions are shown, and not what it runs */
    bool keeps_mangling;
    uint64_t began_ns; /* of a live run, on the samples' clock */
    struct budget budget;
};

/* A descriptor, or -1. `pid` is a process that had the module mapped, or 0. */
int locate_module(const struct symbol_sources *sources, const struct module *module, pid_t pid,
                  struct error *error);

/* For root_open_file(): a process's root, or a recording's; empty if there is none. */
void locate_root(const struct symbol_sources *sources, pid_t pid, char *root, size_t size);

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
struct build_id locate_own_vdso_id(void);
/* Whether the file at a path has that identity. */
bool locate_path_is(const char *path, const struct module_identity *identity);
