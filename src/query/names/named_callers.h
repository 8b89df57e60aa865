/* For the rows of functions without a name: the named function that each runs under. A zeroed one
 * is empty. The reader's thread. */
#pragma once

#include "query/query.h"

struct named_caller {
    struct {
        uint32_t row, function; /* NO_ID for stacks that have none */
    } key;
    uint64_t period;
};

struct named_callers {
    TABLE(struct named_caller) all;
};

/* For a stack of a row's own samples. It does nothing if the row's function has a name. */
void named_callers_add(struct named_callers *callers, struct profile *profile, uint32_t row,
                       uint32_t function, struct stack stack, uint64_t period);
/* Gives a row the one that most of its stacks have, if there is such a one. Frees the rest. */
void named_callers_finish(struct named_callers *callers, struct result *result);
