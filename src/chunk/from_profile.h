/* Cuts a profile into chunks. The reader's thread. */
#pragma once

#include <stdio.h>

#include "chunk/head.h"

/* Writes a file with the sites that are `taken`. The head has what a profile does not know of its
 * run, and gets the rest. Names and lines that have not come yet are saved as unknown. */
void profile_write_chunks(struct profile *profile, const bool *taken, struct chunk_head *head,
                          FILE *out);
