/* How a target is followed: which events watch whom. The main thread. */
#pragma once

#include "base/notes.h"
#include "perf/rights.h"
#include "sample/sampled_event.h"

struct runtime_frames;

struct follower {
    struct target *target;
    struct rights rights;
    bool per_task;   /* inherited events, rather than one on each CPU */
    bool per_thread; /* too many for that: one on each thread, and new threads are looked for */
    struct filter *filter;         /* keeps per-CPU events to the target; or NULL */
    struct runtime_frames *frames; /* whose reader each sample goes through; or NULL */
    bool command_held;
};

/* May narrow a default target to the user's own processes, and says so. */
bool follower_open(struct follower *follower, struct target *target, bool without_bpf,
                   struct notes *notes, struct error *error);
void follower_close(struct follower *follower);

/* Restricts an event to user space if it must be, or fails if that would make it meaningless. */
bool follower_fit_event(const struct follower *follower, struct event *event, struct error *error);
enum following { FOLLOW_PER_CPU, FOLLOW_PER_TASK_IF_FEW, FOLLOW_PER_TASK };

enum following follower_method(const struct follower *follower, const struct event *event);
/* Whether these processes have few enough threads for an event on each. */
bool follower_can_afford(const struct id_list *processes);

/* Gives up inheritance, which takes a descriptor for each CPU and thread. False if that is no
 * saving. */
bool follower_economize(struct follower *follower);

/* Sets how an event is inherited and enabled. */
void follower_prepare(const struct follower *follower, struct sampled_event *sampled,
                      bool per_task);

/* Has an event's samples go through the reader of runtimes' frames, from its `first` descriptor on.
 * The threads that have inherited it before are left out. */
void follower_read_frames(const struct follower *follower, const struct sampled_event *sampled,
                          size_t first);

/* Opens a group for the target, disabled. `processes` matters to per-task events only; threads
 * that have the group already are left out. */
bool follower_attach(const struct follower *follower, struct sampled_event *const *group,
                     size_t count, const struct id_list *processes, struct error *error);
