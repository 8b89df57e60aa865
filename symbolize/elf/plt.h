/* Names for PLT stubs ("memcpy@plt"), on x86-64 and arm64.
 *
 * Linkers order and size the stubs as they like, so each is decoded to the GOT slot that it jumps
 * through, and named by that slot's relocation. */
#pragma once

#include <libelf.h>

#include "symbolize/symtab.h"

/* Adds to a finished table, which must then be finished again. */
void plt_read(Elf *elf, struct symtab *table);

/* The address of the GOT slot that the loader fills with a function of that name; or 0. */
uint64_t plt_slot_of(Elf *elf, const char *name);

/* The sections that hold stubs, to a NULL. */
extern const char *const plt_sections[];
