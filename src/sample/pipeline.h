/* The one way from a sample to the histogram, live and in recordings: finds whose it is and what
 * was mapped at its time, unwinds its stack, and counts it.
 *
 * One thread at a time: the collector's while that runs, and otherwise the main thread. */
#pragma once

#include "base/clock.h"
#include "maps/jit_owners.h"
#include "sample/concurrency.h"
#include "sample/histogram.h"
#include "sample/producer.h"
#include "sample/settings.h"
#include "unwind/backlog.h"
#include "unwind/unwind.h"

struct runtime_frames;

/* Takes single samples, in place of the histogram. */
struct sample_listener {
    void (*take)(struct sample_listener *listener, const struct task_history *history,
                 const struct sample *sample, const struct sample_origin *origin);
};

struct pipeline_setup {
    struct modules *modules; /* outlives the pipeline */
    struct symbol_sources sources;
    bool live; /* the samples are of this machine and this moment */
    struct sample_details details;
    struct sample_sink *sink;         /* or NULL */
    struct sample_listener *listener; /* or NULL */
};

/* Takes the samples of one event, once their stacks are whole, to make others from them. */
struct sample_claim {
    uint16_t event;
    void (*take)(struct sample_claim *claim, const struct sample *sample);
};

/* Stays where it is once open. */
struct pipeline {
    struct pipeline_setup setup;
    ARRAY(struct producer *) producers; /* not owned */
    struct sample_claim *claim;         /* or NULL; its event must have extras */
    struct tracker tracker;
    struct jit_owners jit_owners;
    struct unwinder unwinder;
    enum unwind_haste haste;
    struct backlog backlog;
    struct histogram *histogram;
    struct concurrency concurrency;        /* producers fill it, if the details ask for that */
    struct runtime_frames *runtime_frames; /* NULL for a recording, and with --native */
    ARRAY(uint64_t) chain;                 /* the last that was made from a record of calls */
    uint64_t last_word_told;               /* to the sink */
    uint32_t last_holding;                 /* of any producer; see profile/holdings.h */
    bool is_plain; /* there are no details, no runtime, no sink and no listener */
    /* Called for each batch that is published, and for news of a runtime; or NULL. */
    void (*announce)(void *listener);
    void *listener;
};

void pipeline_open(struct pipeline *pipeline, const struct pipeline_setup *setup);
void pipeline_close(struct pipeline *pipeline);
void pipeline_add_producer(struct pipeline *pipeline, struct producer *producer);
void pipeline_remove_producer(struct pipeline *pipeline, const struct producer *producer);

/* Returns whether no sample is held back. */
bool pipeline_round(struct pipeline *pipeline, bool batch_is_due);
/* Rounds until no stack waits for unwind rules. Past the deadline, unless that is 0, it cuts them.
 */
void pipeline_finish_stacks(struct pipeline *pipeline, uint64_t deadline_ns);
/* False if the reader has no batch to spare. */
bool pipeline_publish(struct pipeline *pipeline, uint64_t now_ns);

/* The rest is for producers. */

static inline void pipeline_add_meta(struct pipeline *pipeline, const struct meta *meta)
{
    tracker_queue(&pipeline->tracker, meta);
}

void pipeline_add_any_sample(struct pipeline *pipeline, struct sample *sample);

/* The sample's chain must stay where it is until pipeline_settle(), or the end of the round. If its
 * stack is unwound at once, the sample is left with the result. */
static inline void pipeline_add_sample(struct pipeline *pipeline, struct sample *sample)
{
    if (sample->registers || (sample->part | sample->extras) || !pipeline->is_plain)
        pipeline_add_any_sample(pipeline, sample);
    else
        histogram_add(pipeline->histogram, sample, tracker_origin(&pipeline->tracker, sample),
                      (struct labels){0});
}

/* What a kind of sample has beside its task and its stack. */
struct description {
    uint64_t count;         /* of the things that it stands for, which may be none */
    struct time_range time; /* over which its period built up, each step of which gets its part */
    struct values values;
    struct label_list labels;
    const struct sample *interpreted; /* the sample with a runtime's frames; or NULL */
};

/* Its stack has been unwound, and is not needed afterwards. */
void pipeline_add_described(struct pipeline *pipeline, const struct sample *sample,
                            const struct description *description);

/* Tells the sink how what comes next is with a runtime's frames. */
void pipeline_tell_interpreted(struct pipeline *pipeline, const struct sample *sample);

static inline void pipeline_settle(struct pipeline *pipeline)
{
    histogram_settle(pipeline->histogram);
}

/* For a stack that stands for many samples. False if it waits for unwind rules; unless it
 * `can_wait`, it is cut instead. */
bool pipeline_unwind(struct pipeline *pipeline, struct sample *sample, bool can_wait);

/* After pipeline_settle(), within a round that may bring more new keys than the histogram holds. */
void pipeline_make_room(struct pipeline *pipeline);

static inline struct tally *pipeline_tally(struct pipeline *pipeline, uint16_t event)
{
    return histogram_tally(pipeline->histogram, event);
}
