/* What a recording holds, without a look at its samples' code. One thread. */
#pragma once

#include "perfdata/header.h"
#include "perfdata/input_file.h"

enum { RECORD_TYPE_LIMIT = 128 };

struct named_process {
    int32_t key; /* its id */
};

struct inventory {
    struct perf_header header;
    uint64_t records[RECORD_TYPE_LIMIT]; /* by type; 0 stands for those beyond */
    uint64_t samples[MAX_EVENTS];
    uint64_t first_ns, last_ns; /* of the samples; 0 if they have no times */
    uint64_t waits_from_ns;     /* when the first wait began; 0 if there is none */
    uint64_t written_ns;
    TABLE(struct named_process) processes; /* that it tells of */
};

/* On failure too, the caller calls inventory_free(). */
bool inventory_take(struct inventory *inventory, const struct input_file *input,
                    struct error *error);
void inventory_free(struct inventory *inventory);
