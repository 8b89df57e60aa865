/* The producer of live samples: empties the kernel's rings, in the one order that needs no sorting
 * of samples. The pipeline's thread; the main thread changes it while the collector is stopped. */
#pragma once

#include "base/table.h"
#include "sample/pipeline.h"
#include "sample/ring_set.h"

/* Of the descriptors that watch a thread for one event, the one whose samples count. */
struct first_heard {
    struct {
        uint32_t thread_serial;
        uint16_t event, stream;
    } key;
    uint64_t id;
};

/* The samples that come from a second, focused copy of their event, and not from the first. */
struct focus {
    int32_t pid; /* 0 for none */
    uint16_t event;
    bool whole_process;
    struct id_list threads; /* otherwise these, sorted */
};

struct ring_reader {
    struct producer producer;
    struct pipeline *pipeline;
    ARRAY(struct ring_set *) sets;
    TABLE(struct first_heard) first_heard;
    struct focus focus;
    struct ring_scratch scratch;
};

/* Expects a zeroed reader, and adds it to the pipeline. */
void ring_reader_open(struct ring_reader *reader, struct pipeline *pipeline);
/* Once every event has been removed. */
void ring_reader_close(struct ring_reader *reader);

/* An added event has a ring set, but no rings yet. Removing one takes its last samples. */
void ring_reader_add(struct ring_reader *reader, struct sampled_event *sampled);
void ring_reader_remove(struct ring_reader *reader, struct sampled_event *sampled);
/* Call when a focused copy has been enabled for more threads of its process. */
void ring_reader_focus(struct ring_reader *reader, const struct sampled_event *copy, int32_t pid);

/* The threads that events are open for one by one, and that have ended; sorted. Any time. */
void ring_reader_find_ended(const struct ring_reader *reader, struct id_list *ended);
/* Takes their last records, and closes what is open for them. */
void ring_reader_close_threads(struct ring_reader *reader, const struct id_list *ended);
