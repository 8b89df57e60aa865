/* Worker threads, and the descriptor by which one thread wakes another. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* The thread takes no signals but those of its own faults. */
bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                  struct error *error);

/* What a thread had before it was raised. A zeroed one has not been. */
struct priority {
    bool raised;
    int nice;
};

/* Lets the calling thread, and those that it starts, run ahead of a crowd of others, as far as its
 * rights go. One that the user has made nicer, or given another policy, stays so. */
void priority_raise(struct priority *priority);
void priority_restore(struct priority *priority);

/* Readable from bell_ring() until bell_clear(). The caller closes it. -1 on failure. */
int bell_open(struct error *error);
void bell_ring(int bell);
void bell_clear(int bell);
