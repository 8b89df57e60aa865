/* One module, opened to learn its types: its code, its DWARF and its global variables.
 * One thread at a time. */
#pragma once

#include "symbolize/dwarf/lines.h"
#include "symbolize/elf/code.h"
#include "symbolize/types/types.h"

struct global {
    uint64_t address;
    Dwarf_Die entry;
};

struct definition {
    uint32_t key; /* of its name, in `names` */
    Dwarf_Die entry;
    bool is_ambiguous;
};

struct indexed_unit {
    const void *key;
};

/* Stays where it is once open. */
struct program {
    const struct symbol_sources *sources;
    const struct module *file;
    pid_t pid;
    uint64_t slide; /* of the kernel, whose offsets are the addresses that it ran at */
    bool is_kernel;
    struct symtab symbols;
    struct line_table *dwarf; /* or NULL */
    struct types types;

    Dwarf_Die last_function;
    TABLE(struct indexed_unit) indexed;
    bool is_all_indexed;
    ARRAY(struct global) globals; /* sorted */
    struct pool names;
    TABLE(struct definition) definitions;
};

struct program *program_open(const struct symbol_sources *sources, const struct module *module,
                             pid_t pid);
void program_close(struct program *program);
size_t program_bytes(const struct program *program);

/* Of the function around an offset of the module, with the offsets as samples have them. */
bool program_read_code(const struct program *program, uint64_t offset, struct code *code);
bool program_function(struct program *program, uint64_t address, Dwarf_Die *function);
/* The last that starts at or before an address, if it reaches that far; or NULL. It lasts until the
 * next call. */
struct global *program_global(struct program *program, uint64_t address);
