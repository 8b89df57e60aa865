/* Symbol tables for modules, loaded and downloaded on threads of their own so that no file holds
 * up the screen.
 *
 * One thread, the reader, makes all of these calls. */
#pragma once

#include "symbolize/files/locate.h"
#include "symbolize/symtab.h"

struct symbolizer;

/* `bell` is rung when symbolizer_collect() has something to take. The sources outlive it. */
struct symbolizer *symbolizer_open(const struct symbol_sources *sources, int bell);
void symbolizer_close(struct symbolizer *symbolizer);

/* There is a new address in a module, which `pid` has mapped. The first starts its loading. */
void symbolizer_request(struct symbolizer *symbolizer, const struct module *module, pid_t pid);
/* An address had no symbol, so a module of a kind that grows is watched from now on. */
void symbolizer_missed(struct symbolizer *symbolizer, const struct module *module);

/* Takes over the tables that have loaded, freeing those that they replace, and reads again those
 * that have grown: now and then, or `at_once`. True if a table has changed. */
bool symbolizer_collect(struct symbolizer *symbolizer, bool at_once);
bool symbolizer_is_busy(const struct symbolizer *symbolizer);

/* A line on the download that is under way, or on why there can be none; false if neither. */
bool symbolizer_describe_downloads(const struct symbolizer *symbolizer, char *text, size_t size);
void symbolizer_abandon_downloads(struct symbolizer *symbolizer);

struct module_symbols {
    const struct symtab *table; /* NULL while it loads */
    uint32_t edition;           /* counts the tables that the module has had */
    pid_t pid;                  /* the last process seen to have it */
};

struct module_symbols symbolizer_find(const struct symbolizer *symbolizer,
                                      const struct module *module);
