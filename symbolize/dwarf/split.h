/* Split DWARF, where a program keeps only the skeleton of each unit. The rest is in a .dwo file, or
 * packed with the others in PROGRAM.dwp. Nothing in those is trusted. One thread at a time. */
#pragma once

#include <elfutils/libdw.h>
#include <limits.h>

#include "base/error.h"

struct split_places {
    char root[PATH_MAX]; /* of the files as the program saw them, if that may not be ours */
    char program[PATH_MAX];
    size_t most_bytes; /* that a unit from a package may take */
};

/* Gives the unit that has a skeleton's functions, and adds the memory that it takes to `*bytes`. */
bool split_unit_open(const struct split_places *places, Dwarf_Die *skeleton, Dwarf_Die *contents,
                     size_t *bytes, struct error *error);
