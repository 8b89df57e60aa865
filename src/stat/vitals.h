/* What /proc tells of the tasks of a dashboard, beside their counts. Only those that have run or
 * are in view are read, so that thousands of idle ones cost next to nothing. The main thread. */
#pragma once

#include "stat/live_counts.h"

struct vitals {
    char state; /* 0 until it has been read */
    /* These are totals, and NAN where we may not read them. */
    double queued_ns, read_bytes, written_bytes, resident_bytes;
};

/* Adds to the tallies of each account. The first time, that is all zero. */
void vitals_update(struct live_counts *live, bool is_first);
/* What to show after a process's name: its arguments, or the rest of its title. */
void vitals_command_rest(const struct account *process, char *text, size_t size);
