/* perf's build-id cache (~/.debug, or $PERF_BUILDID_DIR), which keeps the files that a recording
 * sampled, so that it can be named after a rebuild or an upgrade. Root reads another user's, but
 * writes only its own. Any thread. */
#pragma once

#include "symbolize/module.h"

/* Opens one of a build's files: "elf", "vdso", "debug" or "kallsyms". -1 if it is not there, or is
 * damaged. */
int cache_open(const struct build_id *id, const char *kind);
/* The same, if it has more than `size` bytes. */
int cache_open_larger(const struct build_id *id, const char *kind, uint64_t size);

/* Keeps a copy of `file`, which was at `path`, unless there is a sound one. Failure is silent: the
 * file itself still serves until it changes. */
void cache_keep(const struct build_id *id, const char *kind, const char *path, int file);
