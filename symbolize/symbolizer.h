/* Symbol tables for modules, loaded and downloaded on threads of their own so that no file holds
 * up the screen. A table goes when its module is no longer mapped, or when it is idle and the
 * budget is short, and comes back if it is needed again.
 *
 * One thread, the reader, makes all of these calls. */
#pragma once

#include "symbolize/files/locate.h"
#include "symbolize/jit/selection.h"

struct symbolizer;

/* Appends the offsets in a module that any profile has samples at, in any order. */
typedef void offset_lister(void *context, const struct module *module, struct offset_list *sampled);

/* `bell` is rung when symbolizer_collect() has something to take. The sources outlive it. */
struct symbolizer *symbolizer_open(const struct symbol_sources *sources, int bell,
                                   offset_lister *list_sampled, void *context);
/* Frees the released modules too. */
void symbolizer_close(struct symbolizer *symbolizer);

/* There is a sample in a module, which `pid` has mapped. The first starts its loading. */
void symbolizer_request(struct symbolizer *symbolizer, const struct module *module, pid_t pid);
/* In place of that, for a module whose names were saved with its samples. Its table is empty. */
void symbolizer_add_saved(struct symbolizer *symbolizer, const struct module *module,
                          const char *problem);
/* An address had no symbol, so a module of a kind that grows is watched from now on. */
void symbolizer_missed(const struct module *module);
/* Takes over a module that nothing maps any more. */
void symbolizer_adopt(struct symbolizer *symbolizer, const struct module *module);

/* Takes over the tables that have loaded, freeing those that they replace, and reads again those
 * that have grown: now and then, or `at_once`. True if a table has changed. */
bool symbolizer_collect(struct symbolizer *symbolizer, bool at_once);
bool symbolizer_is_loading(const struct symbolizer *symbolizer);
bool symbolizer_is_downloading(const struct symbolizer *symbolizer);

/* A line on the download that is under way, or on why there can be none; false if neither. */
bool symbolizer_describe_downloads(const struct symbolizer *symbolizer, char *text, size_t size);
void symbolizer_abandon_downloads(struct symbolizer *symbolizer);

/* What is known of a module, whether or not its table is in memory. */
struct module_symbols {
    uint32_t edition; /* counts the tables that it has had; 0 while the first loads */
    pid_t pid;        /* the last process seen to have it */
    struct build_id build_id;
    char *problem; /* why names are missing, and the fix; or NULL */
    bool is_from_llvm;
    bool leaving; /* its table is about to go */
};

const struct module_symbols *symbolizer_find(const struct module *module);
/* NULL while it loads. It lasts until symbolizer_collect() or symbolizer_drop_leaving(). */
const struct symtab *symbolizer_table(struct symbolizer *symbolizer, const struct module *module);

/* Marks the tables that should go as `leaving`. If there are any, the caller names its addresses in
 * them, and then has them dropped. */
bool symbolizer_choose_leaving(struct symbolizer *symbolizer);
void symbolizer_drop_leaving(struct symbolizer *symbolizer);

/* Frees the released modules that have not been kept since the last sweep. */
void symbolizer_keep(const struct module *module);
void symbolizer_sweep(struct symbolizer *symbolizer);
size_t symbolizer_released_bytes(const struct symbolizer *symbolizer);

/* For a recording that is being made: every file that had samples, once. */
typedef void build_id_visitor(void *context, const char *path, bool kernel,
                              const struct build_id *id);
void symbolizer_each_build_id(const struct symbolizer *symbolizer, build_id_visitor *visit,
                              void *context);
