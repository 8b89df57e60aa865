/* What /proc and the cgroups tell of a target's processes: CPU time, memory, input and output, and
 * throttling. Each is an event of a chunk, whose counts have a task and no code. A zeroed one has
 * read nothing yet. The main thread. */
#pragma once

#include "base/table.h"
#include "chunk/chunk.h"
#include "chunk/head.h"
#include "tasks/target.h"

enum process_figure {
    FIGURE_CPU_TIME,
    FIGURE_MEMORY,
    FIGURE_READ,
    FIGURE_WRITTEN,
    FIGURE_THROTTLED,
    PROCESS_FIGURE_COUNT
};

extern const char *const process_figure_names[PROCESS_FIGURE_COUNT];

struct watched_process {
    pid_t key;
    struct process_usage usage;
    uint64_t private_bytes, read_bytes, written_bytes;
    char *cgroup, *cpu_cgroup;          /* the second only where the controller is of version 1 */
    uint64_t due[PROCESS_FIGURE_COUNT]; /* since the last chunk */
};

struct watched_cgroup {
    uint64_t key; /* a hash of its path */
    char *path;
    uint64_t throttled_ns, due_ns;
};

struct process_figures {
    TABLE(struct watched_process) processes;
    TABLE(struct watched_cgroup) cgroups;
    struct cgroup_names names;
    uint64_t read_ticks; /* of the last reading */
    unsigned readings;
};

/* The first reading only sets where the others count from. */
void process_figures_read(struct process_figures *figures, const struct target *target);
/* Adds the events to the head, and shares out the last reading among the chunk's steps. */
void process_figures_add(struct process_figures *figures, struct chunk_head *head,
                         struct chunk *chunk);
void process_figures_free(struct process_figures *figures);
