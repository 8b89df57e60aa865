/* A sample of the pages by which one process has grown. A fault brings a page in, and it counts for
 * as long as it stays. Together they never weigh more than the kernel says the process has grown.
 * Zeroed ones are empty. The pipeline's thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct sampled_page {
    uint64_t address, born_ns;
    uint64_t toucher, instruction; /* the stack of its fault, and the address of that */
    double bytes;                  /* that it stands for; with none it is only evidence */
    float most_bytes;              /* while it is young: what its fault stood for */
    uint32_t span;                 /* a page, or a huge one */
    uint8_t age;                   /* in checks, up to a few */
    bool is_adrift;                /* it is gone but its memory is not, as after mremap() */
    bool was_never_seen;           /* it was adrift at its first check */
    bool may_be_huge;              /* at this check */
    bool has_blocks;               /* an allocator has at some time put one here */
    bool was_touched_for_block;    /* one came at once */
    bool is_evidence;              /* some are known now */
    bool is_reused;                /* some of those came much later */
    bool is_unwatched;             /* its blocks have been dropped for lack of room */
};

struct pages {
    ARRAY(struct sampled_page) list; /* by address, after a check */
    double least_bytes;              /* of an old one, when they were last thinned */
    double unexplained_bytes;        /* with those adrift, at the last check */
};

void pages_add(struct pages *pages, uint64_t address, uint64_t faults, uint64_t time_ns,
               uint64_t toucher, uint64_t instruction);
/* Lets go of those that have gone, by the process's open pagemap. With -1 all are taken to stay.
 * Returns the bytes that they would then stand for. */
double pages_check(struct pages *pages, int pagemap);
/* After that. Returns the part of the growth that they stand for. */
double pages_weigh(struct pages *pages, double growth_bytes);
void pages_thin(struct pages *pages, size_t most);
void pages_free(struct pages *pages);
