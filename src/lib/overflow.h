/* Calls a set's callbacks. The kernel writes each overflow's address to a ring and sends SIGURG,
 * which is harmless where nobody handles it; signals that merge lose nothing. */
#pragma once

#include "lib/set.h"

/* Gives an open set its listener, if any of its events has a period. */
bool overflow_open(pmutop_set *set, struct error *error);
/* `inherited` if it was opened before a fork(), in the parent. Takes NULL. */
void overflow_close(struct listener *listener, bool inherited);
/* For the child of a fork(). */
void overflow_forget_all(void);
/* Has the callbacks made that waited for a read to end. */
void overflow_catch_up(const struct listener *listener);
