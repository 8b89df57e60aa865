/* Adds up the regions of a job's threads and ranks, by their paths. A zeroed sum is empty. One
 * thread. */
#pragma once

#include "base/table.h"
#include "count/counts.h"

struct merged_region {
    struct {
        uint32_t parent; /* or NO_ID */
        char name[sizeof(((struct counts_part *)0)->region)];
    } key;
    double calls;
    ARRAY(struct count) row;
    double job_s, rank_s; /* that of the thread which spent longest there; rank_s may be NAN */
    double thread_s;
    int tid;
};

struct region_sum {
    TABLE(struct merged_region) regions;
};

/* `places` has the job's index for each of the rank's events, or MAX_EVENTS. Sets each `rank_s`. */
void region_sum_add(struct region_sum *sum, const struct counts *rank, const size_t *places);
/* As "outer/inner". */
void region_sum_path(const struct region_sum *sum, uint32_t id, char *path, size_t size);
/* Makes the regions the parts of the job's counts. */
void region_sum_finish(const struct region_sum *sum, struct counts *job);
void region_sum_free(struct region_sum *sum);
