/* Decides what identifies the code in a recording, so that no address of another machine, or of
 * another build, is named from a file here. */
#pragma once

#include "maps/tracker.h"
#include "perfdata/header.h"

/* Completes the identities in a tracker's queued mappings. `written_ns` is when the recording was
 * last modified. */
void provenance_settle(const struct perf_header *header, uint64_t written_ns,
                       struct tracker *tracker);
