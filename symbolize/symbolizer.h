/* Symbol tables for modules, loaded on a thread of their own so that no file holds up the screen.
 *
 * One thread, the reader, makes all of these calls. */
#pragma once

#include "symbolize/locate.h"
#include "symbolize/symtab.h"

struct symbolizer;

struct symbolizer *symbolizer_open(const struct symbol_sources *sources, struct error *error);
void symbolizer_close(struct symbolizer *symbolizer);

/* Starts loading a module, once. `pid` has it mapped. */
void symbolizer_request(struct symbolizer *symbolizer, const struct module *module, pid_t pid);
/* An address had no symbol: reads the module again, if it is of a kind that grows and has. */
void symbolizer_missed(struct symbolizer *symbolizer, const struct module *module);

/* Readable when symbolizer_collect() has something to take. */
int symbolizer_bell(const struct symbolizer *symbolizer);
/* Takes over the tables that have loaded, freeing those that they replace. True if any did. */
bool symbolizer_collect(struct symbolizer *symbolizer);
/* Collects until nothing is left to load. */
void symbolizer_wait(struct symbolizer *symbolizer);

/* NULL while it loads. `*edition` counts the tables that the module has had. */
const struct symtab *symbolizer_table(const struct symbolizer *symbolizer,
                                      const struct module *module, uint32_t *edition);
