/* Reading one module's symbols, from wherever its kind keeps them. Slow; any thread. */
#pragma once

#include "symbolize/files/locate.h"
#include "symbolize/jit/selection.h"

/* Always gives a table: one that could not be read is empty, and says why. Of very much JIT code it
 * has only what lies at the offsets that are `sampled`. */
void load_symbols(const struct symbol_sources *sources, const struct module *module, pid_t pid,
                  struct offset_list sampled, struct symtab *table);
/* How large one table of JIT code may be with what has no samples. */
size_t load_most_jit_bytes(const struct symbol_sources *sources);

/* Whether the module can gain symbols while it runs, and a value that changes when it has. */
bool load_can_grow(const struct symbol_sources *sources, const struct module *module);
uint64_t load_stamp(const struct symbol_sources *sources, const struct module *module);
/* Whether it will grow no more. */
bool load_has_ended(const struct symbol_sources *sources, const struct module *module);
/* Where the linker put a symbol of a file; 0 if it has none of that name. */
uint64_t load_symbol_address(const struct symbol_sources *sources, const struct module *module,
                             const char *name);
/* False unless an earlier run has kept them. They can lack the kernel's newest code. */
bool load_cached_symbols(const struct symbol_sources *sources, const struct module *module,
                         struct symtab *table);
