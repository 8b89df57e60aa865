/* The probes of some functions, set and removed as one, and their events in the processes that are
 * to have them. One thread at a time. */
#pragma once

#include "base/notes.h"
#include "bpf/probes/probe_handler.h"
#include "tasks/procfs.h"

struct probe_set;

/* Who has the probes, beside the processes that are added. */
enum probe_heirs { HEIRS_ALL, HEIRS_NO_CHILD, HEIRS_NO_CHILD_OR_EXEC };

/* A set that takes another's place has that one's `family`, and goes on with the calls that are
 * under way. An `edition` is one set's alone. */
struct probe_set *probe_set_create(struct probe_handler handler, uint32_t family, uint32_t edition,
                                   enum probe_heirs heirs);
/* Slow, but no slower for many probes than for one. */
void probe_set_destroy(struct probe_set *set);

/* What a hit at that place does, to be filled in. It lasts until the next call. */
struct probe_action *probe_set_action(struct probe_set *set, int file, uint64_t offset);
/* After the last action, and before the first process. */
bool probe_set_define(struct probe_set *set, struct error *error);

/* These are false with errno set. One that has its probes already, or is gone, is no failure. */
bool probe_set_add_process(struct probe_set *set, pid_t pid);
bool probe_set_add_thread(struct probe_set *set, pid_t tid);
bool probe_set_add_machine(struct probe_set *set);
/* Call it before the first process, if processes are to be removed: that then takes no longer than
 * taking their breakpoints out. */
bool probe_set_anchor_apart(struct probe_set *set);
void probe_set_remove_process(struct probe_set *set, pid_t pid);
/* Call it after each round of adding, with all processes of the target. */
void probe_set_end_round(struct probe_set *set, const struct id_list *processes,
                         struct notes *notes);
