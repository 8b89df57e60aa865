/* Every stack of one event as a row of functions: what call trees, callers and callees are made
 * of. Equal ones are not merged. The reader's thread. Valid until the profile changes. */
#pragma once

#include "query/selection.h"

/* Marks the last frame of a trace, which is the string of its command's name. */
#define FRAME_IS_COMMAND (UINT32_C(1) << 31)

struct trace {
    uint32_t first; /* in `frames`; the innermost comes first */
    uint16_t length;
    bool stackless;
    uint8_t leaf; /* the first that is not inlined, which has the samples as its own */
    struct amount amount;
};

struct traces {
    ARRAY(struct trace) list;
    ARRAY(uint32_t) frames;
    struct amount whole; /* what 100% is, with what the filters hide */
};

void traces_collect(struct profile *profile, const struct selection *selection, uint16_t event,
                    struct traces *traces);
/* From the whole too. */
void traces_drop_stackless(struct traces *traces);
void traces_free(struct traces *traces);

/* Of a function or a command. It lasts as long as the profile. */
const char *trace_frame_name(struct profile *profile, uint32_t frame);
/* NULL for a command. */
const struct function *trace_frame_function(const struct profile *profile, uint32_t frame);
