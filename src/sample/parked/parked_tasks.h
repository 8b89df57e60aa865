/* The producer of waits for tasks that have no thread. Now and then it has a runtime look at where
 * they are parked, and charges them the time since the last look. The main thread opens it; while
 * the collector runs, only the collector touches it, but for the notes. */
#pragma once

#include "base/notes.h"
#include "sample/pipeline.h"

struct parked_tasks;

/* Adds it to the pipeline, which outlives it. NULL if that reads no runtime. All of the following
 * take NULL. */
struct parked_tasks *parked_tasks_open(struct pipeline *pipeline, uint16_t event);
/* For an edge-triggered epoll. */
int parked_tasks_descriptor(const struct parked_tasks *parked);
/* Says that a process belongs to the target. That must be repeated every few seconds. */
void parked_tasks_hear_of(struct parked_tasks *parked, pid_t pid);
/* Says which tasks of the target cannot be seen. The main thread, at any time. */
void parked_tasks_note(const struct parked_tasks *parked, struct notes *notes);
/* The next round has the last look. */
void parked_tasks_stop(struct parked_tasks *parked);
void parked_tasks_close(struct parked_tasks *parked);
