/* The producer of the event heap: who holds the memory by which each process of a target has grown.
 *
 * It claims the event's samples, which are faults, and asks the allocator where it may. The main
 * thread opens it; while the collector runs, only the collector touches it, but for its notes. */
#pragma once

#include "base/notes.h"
#include "sample/pipeline.h"
#include "tasks/target.h"

struct heap;

/* Adds it to the pipeline. The target and the pipeline outlive it. */
struct heap *heap_open(uint16_t event, const struct target *target, const struct sampling *sampling,
                       struct pipeline *pipeline);
/* For an edge-triggered epoll; or -1. */
int heap_descriptor(const struct heap *heap);
/* Growth counts from now on for these processes, and for any other from its first fault. A `held`
 * command is not yet itself. */
void heap_start(struct heap *heap, const struct id_list *processes, bool held);
/* Of a machine or a user, only this process has its allocator asked; with 0 none. */
void heap_set_focus(struct heap *heap, pid_t pid);
/* At which its faults should be sampled now. Any thread. */
uint64_t heap_fault_period(const struct heap *heap);
/* The next round has its last look. */
void heap_stop(struct heap *heap);
/* The main thread, at any time. */
void heap_note(struct heap *heap, struct notes *notes);
void heap_close(struct heap *heap);
