/* The attributes of DWARF's entries. An inlined or out-of-line copy has those of its origin too.
 * One thread at a time for each file. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

/* Each gives NULL, or 0, if there is no such attribute. */
const char *entry_text(Dwarf_Die *die, unsigned name);
Dwarf_Word entry_number(Dwarf_Die *die, unsigned name);
Dwarf_Word entry_first_line(Dwarf_Die *function);
Dwarf_Die *entry_link(Dwarf_Die *die, unsigned name, Dwarf_Die *linked);

/* Declares `child`. */
#define ENTRY_EACH_CHILD(child, parent)                                                            \
    for (Dwarf_Die child##_, *child = dwarf_child(parent, &child##_) == 0 ? &child##_ : NULL;      \
         child; child = dwarf_siblingof(child, child) == 0 ? child : NULL)
