/* pmutop info --check: whether the default events work on this machine. */
#pragma once

#include "cli/options.h"

/* Returns the exit status. */
int run_check(const struct options *options);
