/* The part of live counts that counts whole CPUs, with how busy they are from /proc/stat.
 * The main thread. */
#pragma once

#include "stat/live_counts.h"

/* A CPU whose counters do not open gets a note, and still shows how busy it is. */
void live_cpus_open(struct live_counts *live);
/* Replaces each CPU's tallies. */
void live_cpus_read(struct live_counts *live, uint64_t elapsed_ns);
void live_cpus_close(struct live_counts *live);
