/* The symbols of the kernel, its modules and its BPF programs, from kallsyms. Any thread. */
#pragma once

#include "symbolize/module.h"
#include "symbolize/symtab.h"

/* `path` is /proc/kallsyms or a copy. If `anchor` is not NULL, the symbols are moved so that the
 * one of that name lies at `anchor_address`, as it did in an earlier boot; then those of modules,
 * which move on their own, are left out. */
void kernel_read_symbols(const char *path, const char *anchor, uint64_t anchor_address,
                         struct symtab *table);

/* Changes when a kernel module is loaded or removed. */
uint64_t kernel_modules_stamp(void);
struct build_id kernel_build_id(void);
/* The running kernel's address of a symbol near its start, such as _text; 0 if hidden. */
uint64_t kernel_symbol_address(const char *name);
