/* Whether a program might copy its code, as some do to move it onto huge pages. A breakpoint that
 * is copied along lies where the kernel knows no probe, and kills the program. One thread at a
 * time. */
#pragma once

#include "calls/plan/code_files.h"

/* The first of the files that might copy the code of this one; or NULL. To run a copy it must ask
 * for executable memory, and to copy another file's code it must also look for the mappings. */
const struct code_file *code_copier_of(const struct code_files *files,
                                       const struct code_file *file);
/* Whether the file's own code takes the address of that function, which could then be copied alone,
 * and at any time. */
bool code_address_is_taken(const struct code_file *file, uint64_t address);
/* Whether that code is in a cryptographic module that hashes itself as it starts, as FIPS 140 asks,
 * and ends the program if a byte differs. */
bool code_is_checked(const struct code_file *file, uint64_t address);
