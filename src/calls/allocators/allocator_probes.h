/* Keeps probes on the allocators of some processes, in bursts where they would cost too much. A
 * thread of its own does that. The main thread opens and closes it, and the collector asks. */
#pragma once

#include "base/notes.h"
#include "bpf/probes/allocations.h"
#include "symbolize/files/locate.h"

struct allocator_probes;

/* `allocations` outlives it. NULL on failure. */
struct allocator_probes *allocator_probes_open(struct allocations *allocations,
                                               const struct symbol_sources *sources,
                                               struct error *error);
/* Slow. Takes NULL. */
void allocator_probes_close(struct allocator_probes *probes);

/* Returns the process's slot, or -1 if there is none left. */
int allocator_probes_add(struct allocator_probes *probes, pid_t pid);
void allocator_probes_remove(struct allocator_probes *probes, int slot);

struct probed_time {
    uint64_t whole_since_ns; /* from when on no call has been missed; 0 while they are */
    /* In all: the time while its allocations were seen, and while they were not. */
    uint64_t seen_ns, unseen_ns;
};

struct probed_time allocator_probes_time(const struct allocator_probes *probes, int slot);
/* The main thread. */
void allocator_probes_note(struct allocator_probes *probes, struct notes *notes);
