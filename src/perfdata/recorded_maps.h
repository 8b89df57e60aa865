/* Perf maps inside a recording, for those whose files do not outlast the run. One thread. */
#pragma once

#include "base/bytes.h"
#include "base/table.h"
#include "maps/task_history.h"

/* The whole of `file`, in as many records as that takes. */
void recorded_map_encode(struct bytes *out, int32_t pid, int file);

struct recorded_map {
    int32_t key; /* the process */
    struct bytes text;
};

/* A zeroed one has read nothing. */
struct recorded_maps {
    TABLE(struct recorded_map) list;
    size_t bytes;
};

/* False for other records. */
bool recorded_maps_take(struct recorded_maps *maps, const struct perf_event_header *record);
/* Once all mappings are known: gives each map to the JIT code of its process. */
void recorded_maps_hand_over(struct recorded_maps *maps, const struct task_history *history);
void recorded_maps_free(struct recorded_maps *maps);
