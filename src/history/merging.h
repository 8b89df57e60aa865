/* Makes one chunk of several files of a store. One thread. */
#pragma once

#include "chunk/sum.h"
#include "history/files.h"

/* A zeroed one is empty. */
struct merged {
    struct chunk_head head;
    struct chunk_sum sum;
    size_t file_count;
};

/* For the first level, of its own files, and for any other, of those of the level before. They have
 * all of the time. The chunk ends earlier where another run of the daemon begins, or the first
 * level's rows would be too many. */
enum history_reading history_merge(struct history *history, int level, struct time_range time,
                                   struct merged *merged, struct error *error);
void merged_free(struct merged *merged);
