/* Reads the buckets of Go's own heap profile, without stopping the program. The pipeline's thread.
 */
#pragma once

#include "runtime/looks/heap.h"

/* False if it has none, as when the linker has found nothing that would read them. */
bool go_buckets_look(struct heap_look *look);
