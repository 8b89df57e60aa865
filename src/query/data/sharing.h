/* The cache lines that several threads write, and who touches which part of each.
 * The reader's thread. A list is valid until the profile changes. */
#pragma once

#include "query/query.h"

/* What one function of one thread does at one address. */
struct line_use {
    struct row_sample sample;
    uint64_t address;
    uint32_t line, thread; /* their values as sort keys */
    uint64_t loads, stores;
    uint64_t modified; /* the loads that found it changed by another core */
};

struct shared_line {
    size_t first_use, use_count; /* by address */
    uint64_t samples;
    uint32_t writers;
    bool is_false; /* no address that a thread writes is touched by another */
};

struct sharing {
    ARRAY(struct line_use) uses;
    ARRAY(struct shared_line) lines; /* heaviest first */
    uint64_t stores;                 /* that were sampled at all */
};

/* Of all events, as loads and stores may be two. */
void sharing_find(struct profile *profile, const struct selection *selection,
                  struct sharing *sharing);
void sharing_free(struct sharing *sharing);
/* A sentence on one line. */
void sharing_describe(struct profile *profile, const struct sharing *sharing,
                      const struct shared_line *line, char *text, size_t size);
