/* The library's border: errors become statuses, and running out of memory becomes an error.
 * Any thread. */
#pragma once

#include "base/error.h"
#include "lib/pmutop.h"

/* Sets the text of pmutop_error(), and returns the status. */
int refuse(enum pmutop_status status, const char *format, ...) PRINTF_LIKE(2);

/* Runs code that uses the allocators of base/memory.h, in the C locale and without floating-point
 * traps. If memory runs out, the step is abandoned where it is: it must build aside whatever is to
 * outlive a failure. */
typedef bool guarded_step(void *context, struct error *error);
int guarded(guarded_step *step, void *context);
