/* What the runtimes make of a command that pmutop starts. The main thread. */
#pragma once

#include "runtime/runtime.h"

/* A zeroed one has changed nothing. */
struct runtime_launch {
    const struct launch_support *support;
    void *prepared;
};

/* The one runtime that the command's file belongs to may add to its environment. */
void runtime_launch_prepare(struct runtime_launch *launch, struct command_setup *command,
                            struct notes *notes);
/* Visits the perf maps that runtime_launch_clean_up() will remove. */
void runtime_launch_each_map(const struct runtime_launch *launch, pid_t command,
                             perf_map_visitor *visit, void *context);
void runtime_launch_clean_up(struct runtime_launch *launch, pid_t command);

/* A guess from a command's words and its script, so that the reader of frames is loaded early.
 * Gives a bit for each walker. */
unsigned runtime_launch_expected(char *const *argv);
