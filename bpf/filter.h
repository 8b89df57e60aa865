/* The BPF program that keeps per-CPU events to one target. Nothing is pinned, so it ends with
 * the process. The main thread owns it. */
#pragma once

#include "tasks/target.h"

struct filter;

/* For a tree of processes or a user. A command is followed from its exec. NULL without BPF. */
struct filter *filter_open(const struct target *target, struct error *error);
void filter_close(struct filter *filter);

/* Filters a sampling event that is not a tracepoint. False with errno set. */
bool filter_attach(const struct filter *filter, int event);
/* From now on, the target's samples go through this program too. */
bool filter_hand_on(const struct filter *filter, int program);
/* Whether the event with this id may have overflowed for others than the target. Any thread. */
bool filter_has_dropped(const struct filter *filter, uint64_t id);
