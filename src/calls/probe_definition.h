/* Probes, defined to the kernel as one tracepoint. Its other kinds of uprobe are not inherited by
 * threads and children, and close one by one, for a tenth of a second each. A breakpoint is set
 * only in the processes that have an event of the tracepoint. One thread at a time. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "event/tracepoint.h"

enum { PROBE_PATH_SIZE = 24 };

struct probe_definition {
    int events, commands;
    int remover; /* the definition lasts until this is closed, or the process ends in any way */
    pid_t remover_pid;
    bool has_twin;
    char name[48];
};

/* On failure too, the caller closes it. */
bool probe_definition_open(struct probe_definition *definition, bool is_inherited,
                           struct error *error);
/* Each place once. `path` gets the name by which the kernel then knows the file. */
bool probe_definition_add(const struct probe_definition *definition, int file, uint64_t offset,
                          char path[PROBE_PATH_SIZE], struct error *error);
/* After the last place. */
bool probe_definition_ids(const struct probe_definition *definition, struct probe_ids *ids,
                          struct error *error);
void probe_definition_close(struct probe_definition *definition);
