/* Cuts a profile into chunks. The reader's thread. */
#pragma once

#include <stdio.h>

#include "chunk/head.h"

/* Writes a file with the sites that are `taken`. The head has what a profile does not know of its
 * run, and gets the rest. Names and lines that have not come yet are saved as unknown. */
void profile_write_chunks(struct profile *profile, const bool *taken, struct chunk_head *head,
                          FILE *out);
/* For a store of history: one chunk by function, with a step for each second of a time since 1970.
 * Samples that have come too late for the chunk before go into its first. */
struct chunk profile_cut_seconds(struct profile *profile, const bool *taken, struct time_range time,
                                 uint64_t to_unix_ns);
