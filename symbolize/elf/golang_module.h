/* The record by which Go's runtime finds the parts of its own program. A stripped file has no
 * symbol for it. Any thread. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

/* The record begins with the addresses of the table of functions and of its names. Returns its own
 * address, or 0. */
uint64_t golang_module_find(Elf *elf, uint64_t table, uint64_t names);
/* One of its pointers, as the linker meant it; or 0. */
uint64_t golang_module_word(Elf *elf, uint64_t module, unsigned index);
/* From an address to the end of its section; or NULL. */
const uint8_t *golang_module_bytes(Elf *elf, uint64_t address, size_t *size);
