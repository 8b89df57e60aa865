/* A file's DWARF, opened so that it takes little memory whatever its size.
 *
 * libdw would read every section, and unpack each compressed one into memory. Here it is given a
 * mapping, whose pages come when they are read and can be let go again. Compressed sections are
 * first unpacked into a file of our own, and only those that are wanted. One thread at a time. */
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/files/locate.h"

enum dwarf_purpose { DWARF_FOR_LINES, DWARF_FOR_TYPES, DWARF_FOR_UNWINDING };

/* A zeroed one is closed. */
struct dwarf_file {
    Dwarf *dwarf;
    Elf *elf;
    int file;
    size_t memory_bytes; /* of a copy that is held in memory */
};

/* The module's own file if it has those sections, or else its debug file; -1 if neither has. `elf`
 * was made from `file`. */
int dwarf_file_locate(const struct symbol_sources *sources, const struct module *module, pid_t pid,
                      int file, Elf *elf, enum dwarf_purpose purpose);

/* The file in which dwz put what this DWARF shares with others; or -1. */
int dwarf_file_locate_shared(const struct symbol_sources *sources, const struct module *module,
                             pid_t pid, const char *owner_path, Dwarf *dwarf);

/* Takes the descriptor. */
bool dwarf_file_open(struct dwarf_file *opened, int file, enum dwarf_purpose purpose,
                     size_t budget_bytes, struct error *error);
/* Frees all that libdw has parsed, and makes `dwarf` anew. */
bool dwarf_file_restart(struct dwarf_file *opened);
/* They come back from the file when they are read again. */
void dwarf_file_drop_pages(const struct dwarf_file *opened);
void dwarf_file_close(struct dwarf_file *opened);
