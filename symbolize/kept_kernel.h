/* The running kernel's symbols, kept from one run to the next: the kernel takes long to print them.
 * They hold for one boot and one set of modules, and leave out BPF programs. Any thread. */
#pragma once

#include "symbolize/symtab.h"

/* False, with nothing changed, if there are none that hold. */
bool kept_kernel_read(struct symtab *table);
/* Reads /proc/kallsyms, and keeps what it has. */
void kept_kernel_renew(struct symtab *table);
bool kept_kernel_has_place(void);
