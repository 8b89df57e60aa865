/* The memory that `stat --mpi` shares with the MPI wrapper in its command. The wrapper adds to it
 * atomically after each call, so it is whole even if the program crashes. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define MPI_TALLY_VARIABLE "PMUTOP_MPI_TALLY"

enum { MPI_TALLY_LAYOUT = 1, MPI_TALLY_CALLS = 256 };

struct mpi_totals {
    uint32_t layout;
    atomic_uint loaded, initialized, finalized; /* numbers of processes */
    atomic_uint_least64_t began_ns, ended_ns;   /* sums over those processes */
    char built_for[32], found[96];              /* the MPIs, if they differ */
    struct mpi_call_totals {
        char name[40], kind[16];
        atomic_uint_least64_t calls, time_ns, bytes;
    } calls[MPI_TALLY_CALLS];
};
