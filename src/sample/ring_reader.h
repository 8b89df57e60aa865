/* A round: empties every ring into the histogram, in the one order that needs no sorting of
 * samples. The collector's thread. */
#pragma once

#include "base/table.h"
#include "maps/tracker.h"
#include "sample/histogram.h"
#include "sample/off_cpu.h"
#include "sample/ring_set.h"
#include "unwind/backlog.h"
#include "unwind/unwind.h"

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
    ARRAY(struct ring_set *) ring_sets; /* not owned */
    struct off_cpu *off_cpu;            /* or NULL */
    bool batch_is_due;                  /* after the next round */
    TABLE(struct speaker) speakers;
    struct unwinder unwinder;
    struct backlog backlog;
    int32_t focus; /* a process whose samples come from an event of its own; or 0 */
    uint16_t focus_event;
    uint64_t focus_since_ns;
    struct ring_scratch scratch;
};

void intake_round(struct intake *intake);
/* Unwinds the stacks that wait for rules, however long those take. */
void intake_finish_stacks(struct intake *intake);
/* From now on, takes that process's samples of that event from the focused event alone. */
void intake_focus(struct intake *intake, int32_t pid, uint16_t event);
/* Call when events come or go. */
void intake_sources_changed(struct intake *intake);
void intake_free(struct intake *intake);
