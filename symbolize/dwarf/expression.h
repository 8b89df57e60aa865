/* The DWARF expressions of unwind rules: PLT stubs, signal frames, realigned stacks. Any thread. */
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/dwarf/registers.h"

/* False if it needs what the state lacks, or an operation that no unwind rule has a use for.
 * `*is_value` tells a result that is the register itself from one that is where it was saved. */
bool expression_evaluate(const Dwarf_Op *operations, size_t count, const struct thread_state *state,
                         uint64_t cfa, uint64_t *result, bool *is_value);
