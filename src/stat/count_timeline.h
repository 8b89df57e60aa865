/* The intervals of one run, kept for a report that shows them all at once. Neighbours are added
 * up as they grow many, so memory follows the parts and not the length of the run. One thread at a
 * time. */
#pragma once

#include "count/counts.h"

enum { TIMELINE_MOST_POINTS = 240 };

/* A zeroed one is empty. */
struct count_timeline {
    struct counts sum;           /* of the whole run */
    ARRAY(struct counts) points; /* none if the run had no intervals */
    size_t halvings;             /* a point holds up to 2^halvings intervals */
    size_t in_last_point;
};

/* Whether the counts are the next interval of this run. */
bool count_timeline_continues_with(const struct count_timeline *timeline,
                                   const struct counts *counts);
/* Copies the counts, which are the first or continue the run. */
void count_timeline_add(struct count_timeline *timeline, const struct counts *counts);
/* In a point, the counts of one of the sum's parts; NULL if it was not there. */
const struct count *count_timeline_row(const struct counts *point, const struct counts_part *part);
void count_timeline_free(struct count_timeline *timeline);
