/* Which files to read for a time. A step belongs to the time that it begins in, and each moment is
 * taken from one level only, so times that tile a range share out its samples. One thread. */
#pragma once

#include "history/files.h"

struct history_piece {
    struct history_file file;
    struct time_range time; /* the steps that begin in it */
};

/* A zeroed one is empty. */
struct history_plan {
    ARRAY(struct history_piece) pieces;
};

/* From the level that is `wanted`, but from a finer one at the ends and where that has no summary
 * yet, and from a coarser one where that is all there is. */
void history_plan_add(struct history_plan *plan, const struct history *history,
                      struct time_range time, int wanted);
/* Roughly as many rows take as long to read. */
uint64_t history_plan_rows(const struct history_plan *plan);
void history_plan_free(struct history_plan *plan);
