/* Metadata for what was there before we looked, read from /proc. Any thread. */
#pragma once

#include "perf/sample.h"

typedef void meta_visitor(void *context, const struct meta *meta);

/* The name and the code of a process. */
void discover_process(int32_t pid, int32_t tid, uint64_t time, meta_visitor *visit, void *context);
/* A process's mappings that hold code, and its others, through one of its threads, as of `time`. */
void discover_code(int32_t pid, int32_t tid, uint64_t time, meta_visitor *visit, void *context);
void discover_data(int32_t pid, int32_t tid, uint64_t time, meta_visitor *visit, void *context);
/* False, and no visit, if the thread is gone. */
bool discover_thread(int32_t pid, int32_t tid, uint64_t time, meta_visitor *visit, void *context);

/* Adds the time of modification to a file that has just been mapped, if the kernel has it at hand.
 */
void discover_modification(struct meta *mapping);
