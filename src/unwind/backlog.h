/* Samples whose stacks wait for a module's unwind rules: a bounded queue of copies. One thread. */
#pragma once

#include "base/array.h"
#include "perf/decode.h"

struct waiting_sample {
    struct layout layout;
    uint16_t event;
    uint32_t cpu;
    uint64_t record[]; /* without the unused part of its stack */
};

/* A zeroed one is empty. */
struct backlog {
    ARRAY(struct waiting_sample *) samples;
    size_t bytes;
};

/* False if there is no room. `sample` is the decoded record. */
bool backlog_add(struct backlog *backlog, const struct layout *layout, uint16_t event,
                 const struct perf_event_header *record, const struct sample *sample);

/* Offers each, oldest first, and drops those that the visitor takes. */
typedef bool backlog_visitor(void *context, const struct waiting_sample *waiting);
void backlog_retry(struct backlog *backlog, backlog_visitor *take, void *context);
void backlog_free(struct backlog *backlog);
