/* Finds the processes that have an interpreter among the mappings that go by, and tells the reader
 * of frames of them. Files are read on a thread of its own. The pipeline's thread, but for the
 * news. */
#pragma once

#include <stdatomic.h>

#include "base/table.h"
#include "base/worker.h"
#include "perf/sample.h"
#include "runtime/runtime.h"

struct candidate_mapping {
    int32_t pid;
    uint32_t file; /* in `files` */
    uint64_t start, size, offset;
};

struct candidate_file {
    struct module_identity key;
    bool is_read;
    uint32_t interpreter; /* or NO_ID */
};

struct told_program {
    struct program_key key;
    struct runtime_program program;
};

struct told_process {
    int32_t key;
    struct program_key program;
};

/* Stays where it is once open. */
struct runtime_finder {
    struct symbol_sources sources;
    struct worker reader;
    TABLE(struct candidate_file) files;
    ARRAY(struct candidate_mapping) waiting; /* for their files, or for the reader of frames */
    ARRAY(struct interpreter) interpreters;
    TABLE(struct told_program) told;
    TABLE(struct told_process) processes;
    ARRAY(int32_t) newly_told; /* processes; its owner empties it */
    bool is_refused;           /* there will be no reader of frames */

    /* News for the main thread. They order nothing. */
    atomic_uint wanted;                         /* a bit for each walker */
    atomic_uint unknown_versions[WALKER_COUNT]; /* of an interpreter that cannot be read, plus 1 */
    atomic_int denied[WALKER_COUNT];            /* a process whose memory may not be read */
    atomic_int mixed;                           /* a process with runtimes of two kinds */
};

void runtime_finder_open(struct runtime_finder *finder, const struct symbol_sources *sources);
void runtime_finder_close(struct runtime_finder *finder);

void runtime_finder_notice(struct runtime_finder *finder, const struct meta *mapping);
/* `frames` is NULL while there is none. Returns whether there is news. */
bool runtime_finder_update(struct runtime_finder *finder, const struct frame_reader *frames);

/* One of a program's runtimes; or NULL. */
const struct runtime_program *runtime_finder_program(const struct runtime_finder *finder,
                                                     struct program_key key, size_t index);

static inline bool runtime_finder_is_busy(const struct runtime_finder *finder)
{
    return finder->reader.unfinished;
}
