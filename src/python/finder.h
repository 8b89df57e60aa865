/* Finds the processes that run Python among the mappings that go by, and tells the BPF program of
 * them. Files are read on a thread of its own. The pipeline's thread, but for the news. */
#pragma once

#include <stdatomic.h>

#include "base/table.h"
#include "base/worker.h"
#include "perf/sample.h"
#include "python/interpreter.h"

struct candidate_mapping {
    int32_t pid;
    uint32_t file; /* in `files` */
    uint64_t start, offset;
};

struct candidate_file {
    struct module_identity key;
    bool is_read;
    uint32_t interpreter; /* or NO_ID */
};

struct told_program {
    struct python_program_key key;
};

/* Stays where it is once open. */
struct python_finder {
    struct symbol_sources sources;
    struct worker reader;
    TABLE(struct candidate_file) files;
    ARRAY(struct candidate_mapping) waiting; /* for their files, or for the BPF program */
    ARRAY(struct interpreter) interpreters;
    TABLE(struct told_program) told;
    bool is_refused; /* there will be no BPF program */

    /* News for the main thread. They order nothing. */
    atomic_bool wants_probe;
    atomic_int unknown_minor; /* of an interpreter that cannot be read; or -1 */
};

void python_finder_open(struct python_finder *finder, const struct symbol_sources *sources);
void python_finder_close(struct python_finder *finder);

void python_finder_notice(struct python_finder *finder, const struct meta *mapping);
/* `probe` is NULL while there is none. Returns whether there is news. */
bool python_finder_update(struct python_finder *finder, const struct python_probe *probe);

static inline bool python_finder_is_busy(const struct python_finder *finder)
{
    return finder->reader.unfinished;
}
