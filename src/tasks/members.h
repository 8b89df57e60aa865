/* Who belongs to a target: the one statement of that rule, for sampling and counting alike. Where
 * the kernel must decide by itself, the BPF programs follow it. The main thread. */
#pragma once

#include "tasks/target.h"

/* A task that has just been heard of. */
struct newcomer {
    pid_t tid, pid;
    uint64_t birth_ticks;
    bool born_of_member; /* a thread of a member, or the child of one */
};

/* Whether the user named this process or thread. With a `birth_ticks` of 0, any of that id will do.
 */
bool target_names(const struct target *target, pid_t id, uint64_t birth_ticks);
/* For a user or a cgroup this is a guess, for a task that is gone before it can be looked at. */
bool target_admits(const struct target *target, struct newcomer task);
/* Tasks come and go as they change their user or cgroup. This asks /proc, for a target of one of
 * those kinds. `in_cgroups` is from target_cgroup_processes(). Leaves `*member` as
 * it is if the task is gone. */
void target_judge(const struct target *target, const struct id_list *in_cgroups, pid_t pid,
                  pid_t tid, bool *member);

/* These add to a list of those that are known to be in the target. */
void target_cgroup_processes(const struct target *target, struct id_list *processes);
void target_processes(const struct target *target, struct id_list *processes);
/* `processes` is from target_processes(). */
void target_threads(const struct target *target, const struct id_list *processes,
                    struct id_list *threads);

/* The processes of a user's target that have appeared since the last look. `examined` is empty at
 * first, and is the caller's to free. */
void target_find_newcomers(const struct target *target, struct id_list *examined,
                           struct id_list *newcomers);
