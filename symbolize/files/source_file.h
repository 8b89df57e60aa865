/* Finds and reads the source file that DWARF names. Any thread. */
#pragma once

#include <limits.h>

#include "symbolize/files/locate.h"

struct source_file {
    char path[PATH_MAX]; /* where it was found */
    uint64_t modified_ns;
    char *contents;
    ARRAY(const char *) lines; /* without their ends */
};

/* Looks below `sources->source_folder`, and then at the path, as `pid` sees it too. On failure too,
 * the caller calls source_file_free(). */
bool source_file_read(struct source_file *file, const struct symbol_sources *sources,
                      const char *path, pid_t pid, struct error *error);
void source_file_free(struct source_file *file);
