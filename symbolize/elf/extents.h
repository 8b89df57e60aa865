/* The extents of functions, from .eh_frame, which stripping leaves in place. */
#pragma once

#include <libelf.h>

#include "symbolize/symtab.h"

/* Adds an unnamed symbol for each. */
void extents_read(Elf *elf, struct symtab *table);
