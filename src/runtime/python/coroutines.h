/* Follows a suspended coroutine to all that it awaits, and tells why it waits. The pipeline's
 * thread. */
#pragma once

#include "runtime/looks/tasks.h"
#include "runtime/python/objects.h"

/* Hands it to the look, unless it is not suspended, or runs while it is read. */
void coroutines_take(struct task_look *look, const struct python_heap *heap, uint64_t coroutine,
                     double weight);
