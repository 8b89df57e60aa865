/* Our side of `stat --mpi`: has the wrapper preloaded into commands, and reads what it adds up.
 * A zeroed watch is closed. The main thread owns it. */
#pragma once

#include "count/counts.h"

struct mpi_watch {
    struct mpi_totals *tally;
    int file;
};

/* Changes our environment, which commands inherit. */
bool mpi_watch_open(struct mpi_watch *watch, struct error *error);
/* Fills in `counts->mpi`. False if the wrapper was built for another MPI than the program's. */
bool mpi_watch_take(const struct mpi_watch *watch, struct counts *counts, struct error *error);
void mpi_watch_close(struct mpi_watch *watch);
