/* perf's build-id cache (~/.debug, or $PERF_BUILDID_DIR), which keeps the files that a recording
 * sampled, so that it can be named after a rebuild or an upgrade. Any thread. */
#pragma once

#include "symbolize/module.h"

/* Opens one of a build's files: "elf", "vdso", "debug" or "kallsyms". -1 if it is not there. */
int cache_open(const struct build_id *id, const char *kind);

/* Keeps a copy of `file`, which was at `path`, unless there is one. Failure is silent: the file
 * itself still serves until it changes. */
void cache_keep(const struct build_id *id, const char *kind, const char *path, int file);
