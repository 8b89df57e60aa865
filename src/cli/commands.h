/* The commands, one a file, and what they share. */
#pragma once

#include "cli/options.h"

enum { STATUS_DONE = 0, STATUS_FAILED = 1, STATUS_USAGE = 2 };

extern const struct cli_command top_command, stat_command, record_command, report_command;
extern const struct cli_command calls_command, script_command, annotate_command;
extern const struct cli_command daemon_command, replay_command, serve_command;
extern const struct cli_command evlist_command, buildid_list_command;
extern const struct cli_command diff_command, roofline_command, list_command, info_command;

/* Prints an error, and returns the exit status for it. */
int print_error(const struct error *error);
void print_notes(const struct notes *notes);

/* Blocks the signals that we act on, and returns a descriptor to read them from. Call it before
 * any thread starts. */
int catch_signals(bool interactive);
/* For SIGUSR2, which does not end a run. */
void catch_one_more_signal(int signals, int signal);
/* Reads one. Returns it if it asks us to end, and else 0. */
int take_ending_signal(int signals);
/* For the whole run. */
void catch_faults(void);
/* For when all is said. Tidying up joins threads, and one may be held by a file or a server. */
void leave_soon(int status);
