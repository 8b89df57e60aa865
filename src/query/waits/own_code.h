/* Which function of a stack is the program's own, rather than the kernel's or that of a language's
 * standard library. The reader's thread. */
#pragma once

#include "profile/profile.h"

/* The innermost such function of a location, which may be NULL, and its callers. If there
 * is none, the innermost that is nearest to being one. NO_ID if there is nothing. */
uint32_t first_own_function(struct profile *profile, struct location *location,
                            struct stack callers);
