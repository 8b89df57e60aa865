/* Tells a BPF program where the stacks that have been unwound have their return addresses. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#include "bpf/stack/keyed_record.h"
#include "perf/sample.h"

/* `unwound` has the chain of the stack's copy. `shapes` are the program's SHAPE_SLOTS, which it may
 * be reading. */
void shapes_learn(struct stack_shape *shapes, const struct keyed_stack *stack,
                  const struct sample *unwound);
