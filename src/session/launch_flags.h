/* What a command that we launch is told, so that its runtime names its code and keeps its frames.
 * The main thread. */
#pragma once

#include "base/notes.h"
#include "tasks/command.h"

/* A zeroed one is empty. */
struct launch_flags {
    struct command_setup setup; /* the command with them */
    bool expects_python;
    ARRAY(char *) words, variables;
};

/* Each flag gets a note. */
void launch_flags_choose(struct launch_flags *flags, const struct command_setup *asked,
                         bool names_java, struct notes *notes);
void launch_flags_free(struct launch_flags *flags);
