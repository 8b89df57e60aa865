/* What is measured: the machine, processes, threads, a user, cgroups or a command.
 * The main thread owns it. */
#pragma once

#include "base/cpus.h"
#include "tasks/command.h"
#include "tasks/procfs.h"

enum target_kind {
    TARGET_SYSTEM,
    TARGET_PROCESSES,
    TARGET_THREADS,
    TARGET_USER,
    TARGET_CGROUPS,
    TARGET_COMMAND,
};

/* The options as typed; NULL where absent. */
struct target_request {
    bool all;
    bool without_children;
    bool without_new_threads; /* only counting can leave these out */
    const char *processes, *threads, *user, *cgroups, *cpus;
    const struct command_setup *command;
};

struct target_root {
    pid_t id;
    uint64_t start_ticks;
};

struct target {
    enum target_kind kind;
    bool by_default; /* nothing was asked for, so less than the whole machine will do */
    ARRAY(struct target_root) roots; /* the processes or threads that were named */
    bool without_children, without_new_threads;
    size_t descendants; /* that already ran when it was opened */
    ARRAY(int) cgroups;
    uid_t user;
    bool has_cpus;
    struct cpus cpus;
    struct command command; /* with another kind of target, it only sets the duration */
    uint64_t opened_ticks;
    char label[160];
};

/* On failure too, the caller calls target_close(). A command is forked, and held. */
bool target_open(struct target *target, const struct target_request *request, struct error *error);
/* One process, without its children. False if it is gone. */
bool target_open_alone(struct target *target, pid_t pid);
/* Ends the command, if it still runs. */
void target_close(struct target *target);

void target_become_own_processes(struct target *target);
/* Whether the target is some processes and their descendants. */
bool target_is_tree(const struct target *target);
bool target_covers_cpu(const struct target *target, int cpu);
bool target_has_ended(struct target *target);
bool target_root_is_running(const struct target *target, const struct target_root *root);
