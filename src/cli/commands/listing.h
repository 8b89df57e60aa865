/* What `list` and `info` share: text or JSON on standard output. */
#pragma once

#include "cli/commands.h"

extern const struct option_group listing_options;

bool listing_is_json(const struct options *options);
/* Whether standard output is a terminal. Elsewhere an entry is one line, for grep. */
bool listing_wraps(void);
/* Prints a line's last column, which starts at `indent`. On a terminal it is wrapped there. */
void listing_print_wrapped(const char *text, int indent);
/* Flushes standard output, and returns the exit status. */
int listing_finish(void);
