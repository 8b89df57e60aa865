/* A round: empties every ring into the histogram, in the one order that needs no sorting of
 * samples. The collector's thread. */
#pragma once

#include "base/table.h"
#include "sample/histogram.h"
#include "sample/source.h"
#include "sample/tracker.h"

/* Which of the events that watch a thread speaks for it. */
struct speaker {
    struct {
        uint32_t thread_serial;
        uint16_t event, stream;
    } key;
    uint64_t id;
};

struct intake {
    struct tracker tracker;
    struct histogram *histogram;
    ARRAY(struct source *) sources; /* not owned */
    TABLE(struct speaker) speakers;
    struct ring_scratch scratch;
};

void intake_round(struct intake *intake);
/* Call when sources come or go. */
void intake_sources_changed(struct intake *intake);
void intake_free(struct intake *intake);
