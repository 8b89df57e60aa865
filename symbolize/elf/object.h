/* An ELF file and its debug file, opened through libdwfl. One thread at a time. */
#pragma once

#include <elfutils/libdwfl.h>

#include "symbolize/files/locate.h"
#include "symbolize/symtab.h"

struct object {
    Dwfl *session;
    Dwfl_Module *module;
    Elf *elf;
    GElf_Addr bias; /* libdwfl's addresses less the linker's */
    struct symbol_sources sources;
    struct debug_request debug;
};

/* Takes the descriptor. NULL if it is no ELF file. */
struct object *object_open(int file, const struct symbol_sources *sources,
                           const struct module *module, pid_t pid, struct error *error);
void object_close(struct object *object);

/* Functions, PLT stubs, and the extents of functions that have lost their names. */
void object_read_symbols(struct object *object, struct symtab *table);

/* Variables, with all segments that are loaded. */
void object_read_variables(struct object *object, struct symtab *table);

/* 0 if there is none of that name. */
uint64_t object_symbol_address(struct object *object, const char *name);

struct defined_function {
    const char *name;
    uint64_t address;
    bool is_chooser; /* it only picks, as the program starts, the function that has this name */
    bool is_local;
};

typedef void function_visitor(void *context, const struct defined_function *function);
/* Under each of its names, of which a table keeps one. */
void object_each_function(struct object *object, function_visitor *visit, void *context);
/* Where a library keeps a function only for programs that were linked against an older version of
 * it, that version. Else NULL. */
const char *object_former_version(struct object *object, const char *name, uint64_t address);
/* Whether the file's own DWARF shows a function of that name copied into a caller. */
bool object_inlines(struct object *object, const char *name);

/* The section of that name, if it has contents in the file; or NULL. */
Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Data *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);
/* Those that hold code. */
void elf_read_segments(Elf *elf, struct symtab *table);

/* Whether the text by which compilers sign their work names one that is built on LLVM. */
bool names_llvm(const void *text, size_t size);
