/* The programs and libraries in which functions are looked for. One thread at a time. */
#pragma once

#include "base/table.h"
#include "symbolize/dwarf/frames.h"
#include "symbolize/elf/code.h"
#include "symbolize/elf/golang.h"
#include "symbolize/elf/object.h"

enum code_copying { COPYING_UNJUDGED, COPIES_NOTHING, MAY_COPY_ITS_OWN, MAY_COPY_ANY };

struct code_file {
    const struct module *module;
    pid_t pid; /* that had it mapped; or 0 */
    int descriptor;
    uint64_t device, inode;
    const struct symbol_sources *sources;
    enum code_copying copying;
    /* From code_file_read() until code_files_release(). */
    struct object *object;
    struct symtab table;
    struct golang_table go;
    bool is_go;
    /* From code_file_open_text() until then. */
    const uint8_t *bytes;
    size_t size;
    uint16_t machine;
    bool is_fixed;             /* it is loaded at the linker's addresses */
    bool has_boring_self_test; /* of a FIPS build of BoringSSL or AWS-LC */
    struct decoder *decoder;
    struct frame_table *frames;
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
/* Reads it, and what code_text.h needs. Fails for code that this machine does not probe. */
bool code_file_open_text(const struct code_files *files, struct code_file *file,
                         struct error *error);
/* A program can have C as well. */
bool code_file_has_go_at(const struct code_file *file, uint64_t address);
enum code_presence { CODE_ABSENT, CODE_MAPPED, CODE_MOVED /* it has the file, and runs a copy */ };
/* Of the code at an offset, in a process. */
enum code_presence code_file_presence(const struct code_file *file, uint64_t offset, pid_t pid);
/* Lets go of their symbols. */
void code_files_release(struct code_files *files);
void code_files_free(struct code_files *files);
