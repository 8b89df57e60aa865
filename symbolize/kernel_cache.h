/* The running kernel's symbols, kept from one run to the next: the kernel takes long to print them.
 * They hold for one boot and one set of modules, and leave out BPF programs. Any thread. */
#pragma once

#include "symbolize/symtab.h"

/* False, with nothing changed, if there are none that hold. */
bool kernel_cache_read(struct symtab *table);
/* Reads /proc/kallsyms, and keeps what it has. */
void kernel_cache_renew(struct symtab *table);
bool kernel_cache_has_place(void);
