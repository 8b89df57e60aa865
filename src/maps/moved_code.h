/* Code that a program has copied to other memory at the same addresses, as loaders of huge pages
 * do. The kernel then tells of anonymous memory, and this tells of the file again, for the parts
 * that have its very bytes. The collector's thread. */
#pragma once

#include "maps/discover.h"
#include "maps/task_history.h"

/* A zeroed one awaits nothing. */
struct moved_code {
    ARRAY(struct meta) awaited; /* mappings that were still empty; `id` is when to give up */
    uint64_t next_look_ns;
};

/* By its path and device alone. */
bool may_hold_moved_code(const struct meta *mapping);

/* Visits the mappings of files that a process's moved code stands for, as of `time`. */
void moved_code_discover(int32_t pid, int32_t tid, uint64_t time, meta_visitor *visit,
                         void *context);
/* Visits a new mapping, and then those that it stands for. */
void moved_code_notice(struct moved_code *moved, const struct task_history *history,
                       const struct meta *mapping, meta_visitor *visit, void *context);
/* Call in each round: a loader may fill a mapping only after we have heard of it. */
void moved_code_look_again(struct moved_code *moved, meta_visitor *visit, void *context);
void moved_code_free(struct moved_code *moved);
