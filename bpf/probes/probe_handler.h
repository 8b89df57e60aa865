/* A loaded program that includes bpf/probes/probe_program.h, as calls/probe_set.h needs it. Any
 * thread. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stdint.h>

#include "bpf/probes/calls_record.h"

struct probe_handler {
    int program, actions; /* descriptors, which it does not own */
};

/* These two are false with errno set. The event is one of a tracepoint of uprobes. */
bool probe_handler_add(struct probe_handler handler, const struct probe_key *key,
                       const struct probe_action *action);
bool probe_handler_attach(struct probe_handler handler, int event);
void probe_handler_remove(struct probe_handler handler, const struct probe_key *key);
