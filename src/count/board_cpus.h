/* The part of a board that counts whole CPUs, with how busy they are from /proc/stat.
 * The main thread. */
#pragma once

#include "count/board.h"

/* A CPU whose counters do not open gets a note, and still shows how busy it is. */
void board_cpus_open(struct board *board);
/* Replaces each CPU's tallies. */
void board_cpus_read(struct board *board, uint64_t elapsed_ns);
void board_cpus_close(struct board *board);
