/* An interpreter's frames in a recording. Each sample is written as the kernel gave it, for perf
 * and for --native. A record before it has its other form, and one before that each name that is
 * new. One thread.
 */
#pragma once

#include "base/bytes.h"
#include "base/table.h"
#include "maps/task_history.h"

void named_frames_encode_name(struct bytes *out, uint64_t word, struct frame frame);
void named_frames_encode_sample(struct bytes *out, const struct sample *sample);

struct recorded_word {
    uint64_t key, word; /* the file's, and ours */
};

/* A zeroed one has read nothing. */
struct named_frames {
    TABLE(struct recorded_word) words;
    ARRAY(uint64_t) chain;
    uint64_t ip, time;
    uint32_t mode;
    bool is_pending;
};

/* Does nothing with other records. The last sample's chain must no longer be in use. */
void named_frames_take(struct named_frames *frames, struct task_history *history,
                       struct modules *modules, const struct perf_event_header *record);
/* Gives the sample the form that came just before it. Returns whether there was one. */
bool named_frames_apply(struct named_frames *frames, struct sample *sample);
void named_frames_free(struct named_frames *frames);
