/* A command that we launch: forked first, so that events can be opened on it, and held before
 * its exec until they are. The main thread owns it. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"

#define SHIELDED_REASON                                                                            \
    "the kernel takes the events from a program that is setuid or setgid, has capabilities, or "   \
    "is "                                                                                          \
    "unreadable"

struct command_setup {
    char *const *argv;
    char *const *variables; /* "NAME=VALUE" to add to its environment, up to a NULL; or NULL */
    int streams[3];         /* replacements for descriptors 0 to 2; -1 leaves one as it is */
    bool own_session;       /* away from our terminal, and from the signals typed there */
    /* The limits from before we raised ours; programs that use select() depend on them. */
    struct rlimit descriptors, locked_memory;
};

struct command {
    pid_t pid; /* 0 before command_fork() */
    const char *name;
    int channel; /* tells the child to go on, and us why its exec failed */
    bool ended;
    int status; /* as a shell gives it: 128 + N after signal N */
    int signal; /* that ended it, or 0 */
    struct rusage usage;
};

/* Keeps all streams, with the limits of this moment. */
struct command_setup command_default_setup(char *const *argv);
bool command_fork(struct command *command, const struct command_setup *setup, struct error *error);
/* Returns once the exec has happened. If it failed, `status` is 126 or 127. */
bool command_release(struct command *command, struct error *error);
bool command_has_ended(struct command *command);
/* The file that a name stands for, as exec finds it. False, and an empty path, if there is none. */
bool command_find_file(const char *name, char *path, size_t size);
/* Whether its file gives it other rights than ours, or cannot be read: the kernel takes the events
 * from such a program. */
bool command_is_shielded(const struct command *command);
/* Ends the command if it still runs: by `signal`, and by force if that is ignored. */
void command_end(struct command *command, int signal);
/* The same, and calls `serve` again and again while it waits. */
void command_end_while(struct command *command, int signal, void (*serve)(void *context),
                       void *context);
