/* The step from one frame to its caller's, by a rule. The thread that owns the rule's table. */
#pragma once

#include "symbolize/dwarf/frames.h"

enum step_result {
    STEP_TAKEN,
    STEP_AT_ROOT,
    STEP_AT_ZERO,     /* the frame pointer is zero, in code that may not keep one */
    STEP_BEYOND_COPY, /* the frame pointer leads past the copied stack */
    STEP_FAILED,
};

/* Leaves the state as it was, unless the step is taken. `interrupted` is for a frame that was
 * running, rather than waiting for a call to return. */
enum step_result step_to_caller(const struct rule *rule, const struct architecture *architecture,
                                bool interrupted, struct thread_state *state);
