/* The cgroup of a process, in a recording of ours. Any thread. */
#pragma once

#include "base/bytes.h"
#include "perf/sample.h"

void recorded_cgroup_encode(struct bytes *out, const struct meta *meta);
/* False for any other record. The text lies in the record. */
bool recorded_cgroup_decode(const struct perf_event_header *record, struct meta *meta);
