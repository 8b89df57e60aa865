/* The growth of a process whose runtime samples its own allocations. A zeroed one is ready. The
 * pipeline's thread. */
#pragma once

#include "runtime/looks/task_programs.h"
#include "sample/heap/ledger.h"

struct own_record {
    uint64_t key;                                /* its stack */
    double held_bytes, allocated_bytes, samples; /* at this look */
    double least_bytes, least_samples, told_allocated_bytes;
};

struct own_records {
    TABLE(struct own_record) table;
    uint64_t state;
    bool has_begun; /* what they have from then on is growth */
};

/* Gives the ledger what each stack has come to hold. Returns the sum; negative if there are no
 * records. `look` needs its memory and its bias. */
double own_records_estimate(struct own_records *records, const struct task_program *program,
                            struct heap_look look, struct heap_stacks *stacks,
                            struct ledger *ledger);
void own_records_free(struct own_records *records);
