/* What a launched command prints, kept off the screen and handed over at the end. All but the
 * newest waits in a file. The main thread. */
#pragma once

#include <limits.h>

#include "base/array.h"
#include "tasks/command.h"

struct output_log {
    int pipe; /* to read from; -1 without one */
    int for_child[2];
    ARRAY(char) tail;
    int file; /* has what came before the tail; -1 until there is any */
    char path[PATH_MAX];
};

/* Replaces those of the command's streams that are the terminal. `setup` may be NULL. */
bool output_log_open(struct output_log *log, struct command_setup *setup, struct error *error);
/* Once the command has been forked. */
void output_log_forked(struct output_log *log);
/* What to wait for before output_log_read(). It is -1 while there is no room for more, so that the
 * command waits, as it would for a terminal. */
int output_log_descriptor(const struct output_log *log);
void output_log_read(struct output_log *log);
/* Takes its last words too. */
void output_log_end_command(struct output_log *log, struct command *command);
/* Empty if there is none. */
void output_log_last_line(const struct output_log *log, char *line, size_t size);
/* Prints the output, and frees it. */
void output_log_close(struct output_log *log);
