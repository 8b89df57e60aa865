/* The symbols of the kernel, its modules and its BPF programs, from kallsyms. Any thread. */
#pragma once

#include "base/pool.h"
#include "symbolize/module.h"
#include "symbolize/symtab.h"

/* /proc/kallsyms; or -1. */
int kernel_open_list(void);
/* Takes the descriptor, of /proc/kallsyms or a copy. If `anchor` is not NULL, the symbols are moved
 * so that the one of that name lies at `anchor_address`, as it did in an earlier boot; then those
 * of modules, which move on their own, are left out. */
void kernel_read_symbols(int file, const char *anchor, uint64_t anchor_address,
                         struct symtab *table);
/* False for a copy that was made without the right to see them. */
bool kernel_list_shows_addresses(int file);
/* Those of one module, such as "[ext4]". */
void kernel_read_object_symbols(int file, const char *name, struct symtab *table);
/* The anchor that a recording's "[kernel.kallsyms]_text" names; NULL for any other path. */
const char *kernel_anchor(const char *path);

/* Changes when a kernel module is loaded or removed. */
uint64_t kernel_modules_stamp(void);
typedef void kernel_object_visitor(void *context, const char *name, uint64_t start, uint64_t size);
/* Visits the loaded modules, as "[ext4]". Returns how far the kernel's own code can reach from
 * `text_start`: to the next module, or to where modules go. */
uint64_t kernel_each_object(uint64_t text_start, kernel_object_visitor *visit, void *context);
struct build_id kernel_build_id(void);
/* The running kernel's address of a symbol near its start, such as _text; 0 if hidden. */
uint64_t kernel_symbol_address(const char *name);
/* The same for any symbols, by the ids of their names. Leaves the 0 of those that it lacks. Slow.
 */
void kernel_find_addresses(const struct pool *names, uint64_t *addresses);
