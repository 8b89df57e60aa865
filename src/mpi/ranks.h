/* Merges the counts of a job's ranks, one at a time. A zeroed merger is empty. One thread. */
#pragma once

#include "mpi/rank_regions.h"

struct rank_merger {
    struct counts sum;
    TABLE(struct { int64_t key; }) ranks;
    TABLE(struct { char key[72]; }) hosts;
    /* The largest that a node's ranks have seen: its longest rank covers most of the job. */
    TABLE(struct {
        uint64_t key;
        double value;
    })
    node_values;
    struct region_sum regions;
    size_t without_mpi, unlike;
};

/* Fails, and changes nothing, if the rank has been added before. */
bool ranks_add(struct rank_merger *merger, const struct counts *rank, struct error *error);
/* Completes `sum`, with notes on the ranks that are missing. */
void ranks_finish(struct rank_merger *merger);
void ranks_free(struct rank_merger *merger);
