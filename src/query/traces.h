/* Every stack of one event as a row of functions: what call trees, callers and callees are made
 * of. Equal ones are not merged. The reader's thread. Valid until the profile changes. */
#pragma once

#include "query/selection.h"

/* Marks the last frame of a trace, which is the string of its pool's or command's name. */
#define FRAME_IS_COMMAND (UINT32_C(1) << 31)

struct trace {
    uint32_t first; /* in `frames`; the innermost comes first */
    uint32_t site;
    uint16_t length;
    uint8_t leaf; /* the first that is not inlined, which has the samples as its own */
    struct amount amount;
};

struct traces {
    ARRAY(struct trace) list;
    ARRAY(uint32_t) frames;
    struct amount whole; /* what 100% is, with what the filters hide */
    uint64_t stackless_period, truncated_period;
    uint64_t left_out_period; /* for having no stack; it is no part of the whole */
};

/* Where only some samples of the event have stacks, the others are called by "[no stack]". */
void traces_collect(struct profile *profile, const struct selection *selection, uint16_t event,
                    struct traces *traces);

/* Some of the stacks. A zeroed one takes all that there are. */
struct stack_filter {
    uint32_t through;     /* a function that they have, plus one */
    const uint32_t *path; /* frames that they start with, as in a call tree */
    size_t path_length;
    bool inverted; /* the path starts at the leaf */
    /* A pattern for a frame's name or object; or NULL. */
    const char *search;
};

/* Takes the other samples of an event out of a profile's totals, so that every format
 * shows the same. */
void traces_restrict(struct profile *profile, const struct selection *selection, uint16_t event,
                     const struct stack_filter *filter);

void traces_free(struct traces *traces);

/* Of a function or a command. It lasts until the profile changes. */
const char *trace_frame_name(struct profile *profile, uint32_t frame);
/* NULL for a command. */
const struct function *trace_frame_function(const struct profile *profile, uint32_t frame);
