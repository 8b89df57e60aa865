/* Samples whose stacks wait for a module's unwind rules: a bounded queue of copies. One thread. */
#pragma once

#include "base/array.h"
#include "perf/sample.h"

/* A zeroed one is empty. */
struct backlog {
    ARRAY(struct waiting_sample *) samples;
    size_t bytes, budget_bytes;
};

/* False if there is no room. */
bool backlog_add(struct backlog *backlog, const struct sample *sample);

/* Offers each, oldest first, and drops those that the visitor takes. */
typedef bool backlog_visitor(void *context, struct sample *sample);
void backlog_retry(struct backlog *backlog, backlog_visitor *take, void *context);
void backlog_free(struct backlog *backlog);
