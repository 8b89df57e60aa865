/* The names of code that a process made as it ran, from what its runtime writes: a jitdump file, or
 * /tmp/perf-PID.map, which has a line "START SIZE name" for each function.
 *
 * The map is named for a process id, but describes one address space. So it is believed only if it
 * was last written while that address space had the id. Any thread. */
#pragma once

#include "symbolize/files/locate.h"
#include "symbolize/jit/selection.h"

/* With neither, the table's problem says how to turn it on. */
void jit_read_symbols(const struct symbol_sources *sources, const struct module *module,
                      const struct jit_selection *selection, struct symtab *table);
/* Where two lines overlap, the later one holds. */
void jit_parse(FILE *map, const struct jit_selection *selection, struct symtab *table);
/* Changes with either; 0 if there is neither. */
uint64_t jit_stamp(const struct symbol_sources *sources, const struct module *module);
/* Whether the address space is gone, so that its map will not grow. */
bool jit_has_ended(const struct symbol_sources *sources, const struct module *module);
/* A map can be read after an exec, and before we hear of that. */
bool jit_is_of_successor(const struct module *module, const struct symtab *table);
void jit_explain_replacement(const struct module *module, struct symtab *table);
