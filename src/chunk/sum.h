/* Adds up chunks of one run, into steps of the caller's choosing. A zeroed sum is empty. One
 * thread. */
#pragma once

#include "base/clock.h"
#include "base/table.h"
#include "chunk/chunk.h"

struct summed_row {
    struct summed_key {
        uint32_t table, step;
        uint32_t subject, detail; /* the one or two fields that follow the step */
    } key;
    uint64_t first, second;
};

struct chunk_sum {
    struct chunk chunk; /* has only names and steps, until chunk_sum_finish() */
    TABLE(struct summed_row) rows;
    bool keeps_hits; /* as they come, with no two added up */
};

/* Gives its field. Steps are added in order. */
uint32_t chunk_sum_add_step(struct chunk_sum *sum, struct time_range time);
/* `steps` has a step of the sum, or 0, under the field of each step of the chunk. */
void chunk_sum_add(struct chunk_sum *sum, const struct chunk *chunk, const uint32_t *steps);
/* Adds a finished chunk of one step as a step, in about so many rows. What weighs least loses its
 * process id, then its callers, and then its function. The totals of each event, program and cgroup
 * stay exact. */
void chunk_sum_add_folded(struct chunk_sum *sum, const struct chunk *chunk, size_t most_rows);
/* Nothing more can be added then. */
const struct chunk *chunk_sum_finish(struct chunk_sum *sum);
void chunk_sum_free(struct chunk_sum *sum);
