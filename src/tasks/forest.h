/* Lists a forest with each node before its descendants. Any thread. */
#pragma once

#include <stddef.h>

#define NO_NODE ((size_t)-1)

/* Fills `order` with the nodes as they are listed, and `depths` by node. Siblings keep their order.
 * `parents` has no cycle, and NO_NODE for a root. */
void forest_order(const size_t *parents, size_t count, size_t *order, int *depths);
