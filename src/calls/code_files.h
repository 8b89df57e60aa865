/* The programs and libraries in which functions are looked for. One thread at a time. */
#pragma once

#include "base/table.h"
#include "symbolize/elf/code.h"
#include "symbolize/elf/object.h"

struct code_file {
    const struct module *module;
    pid_t pid; /* that had it mapped; or 0 */
    int descriptor;
    uint64_t device, inode;
    /* From code_file_read() until code_files_release(). */
    struct object *object;
    struct symtab table;
};

/* Zeroed, but for its sources, it has none. */
struct code_files {
    struct symbol_sources sources;
    ARRAY(struct code_file *) list; /* a program comes before its libraries */
};

/* These give the same for a file that is there already, and NULL on failure. */
struct code_file *code_files_add(struct code_files *files, const struct module_identity *identity,
                                 const char *path, pid_t pid, struct error *error);
struct code_file *code_files_add_path(struct code_files *files, const char *path,
                                      struct error *error);
void code_files_add_process(struct code_files *files, pid_t pid);
/* For a program that has not begun: it and the libraries that its loader will bring. */
void code_files_add_command(struct code_files *files, const char *name);

/* False if it is no ELF file. */
bool code_file_read(const struct code_files *files, struct code_file *file);
bool code_file_is_mapped_by(const struct code_file *file, pid_t pid);
/* Lets go of their symbols. */
void code_files_release(struct code_files *files);
void code_files_free(struct code_files *files);
