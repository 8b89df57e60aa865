/* Adds a chunk's samples to a profile. The reader's thread. */
#pragma once

#include "chunk/chunk.h"
#include "perf/time_spec.h"
#include "profile/profile.h"
#include "sample/settings.h"

struct saved_serial {
    uint64_t key;
    uint32_t own;
};

/* How the chunks of one run fit into a profile, which may have others. */
struct run_intake {
    struct profile *profile; /* its shift is added to their times */
    struct modules *modules;
    uint64_t run, begin_ns;
    ARRAY(uint16_t) events; /* the profile's, by the run's ids */
    struct time_spec times; /* a step is taken if it begins in them */
    struct sample_details details;
    bool by_function;    /* as in their heads */
    bool takes_hits;     /* with that: those samples alone whose instructions are known */
    uint64_t widened_ns; /* each step is widened to multiples of this, within the times; or 0 */
    TABLE(struct saved_serial) serials; /* of its tasks */
};

/* The chunk was decoded for as many events as the intake has. */
void profile_add_chunk(struct run_intake *intake, const struct chunk *chunk);
void run_intake_free(struct run_intake *intake);
