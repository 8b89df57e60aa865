/* What an MPI launcher or a batch system tells a process, and file names made from it. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct launch {
    int rank;  /* -1 without a launcher */
    int ranks; /* in the job; 0 if unknown */
};

struct launch launcher_ask(void);

/* Replaces %r with the rank, %h with the host, %p with our process id, and %% with %. */
void launcher_expand(const char *pattern, char *path, size_t size);
/* Fails if the job has several ranks, and the pattern could give two of them one file. */
bool launcher_check_pattern(const char *pattern, struct error *error);
