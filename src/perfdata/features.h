/* Encodes what a perf.data of ours says about its events, its files and the machine.
 * The main thread. */
#pragma once

#include "base/bytes.h"
#include "event/catalog.h"
#include "perfdata/layout.h"

struct perf_description {
    struct catalog *catalog;
    char *const *command_line;
    ARRAY(struct perf_event_attr) attrs; /* by event, as the file has them */
    ARRAY(char *) names;
    int compression_level;  /* 0 for none */
    struct bytes build_ids; /* as records */
};

/* Appends nothing for a feature that we do not write, or have nothing for. */
void perf_feature_encode(const struct perf_description *description, enum perf_feature feature,
                         struct bytes *out);
