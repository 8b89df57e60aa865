/* A function's entry as an event. One thread at a time. */
#pragma once

#include "calls/probe_keeper.h"
#include "event/catalog.h"
#include "tasks/target.h"

/* For "FILE:FUNCTION" or "FILE:0xOFFSET". Gives the tracepoint's id, which lasts until the catalog
 * is closed or the process ends in any way. */
bool uprobe_define(struct catalog *catalog, const char *place, uint64_t *id, struct error *error);

/* A zeroed one keeps none. */
struct uprobe_keepers {
    ARRAY(struct probe_keeper) list; /* one for each of the catalog's probes */
    uint64_t due_ns;
};

/* Does for the catalog's probes what probe_keeper.h says. Returns when to call it again, or 0. */
uint64_t uprobes_keep(struct uprobe_keepers *keepers, struct catalog *catalog,
                      const struct target *target);
void uprobe_keepers_free(struct uprobe_keepers *keepers);
