/* Every single sample of a recording, in place of their totals. Its sites and locations are those
 * of a profile that takes nothing else. The reader's thread. */
#pragma once

#include "profile/profile.h"
#include "sample/pipeline.h"

struct listed_frame {
    struct listed_frame_key {
        uint64_t address; /* in its file; as it ran, if it is in none */
        uint32_t location;
        uint32_t is_past; /* the location by one, as a return address is */
    } key;
};

/* What few samples have. */
struct listed_extras {
    uint64_t address, latency;
    uint32_t data;       /* a frame; or NO_ID */
    const uint32_t *raw; /* or NULL */
    const struct perf_branch_entry *branches;
    size_t branch_count;
};

struct listed_sample {
    uint64_t time_ns, period, ip;
    uint32_t site, cpu;
    uint32_t leaf, callers;             /* a frame and a stack; NO_ID without a chain */
    uint32_t own;                       /* the frame of `ip` */
    const struct listed_extras *extras; /* or NULL */
};

struct sample_list {
    struct sample_listener listener;
    struct profile *profile;
    ARRAY(struct listed_sample) samples;
    TABLE(struct listed_frame) frames;
    struct pool chains;         /* as they were recorded, without their leaves */
    ARRAY(struct stack) stacks; /* by chain, of frames */
    struct arena arena;
};

void sample_list_open(struct sample_list *list, struct profile *profile);
void sample_list_sort(struct sample_list *list);
void sample_list_close(struct sample_list *list);
