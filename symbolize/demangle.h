/* C++ and Rust names as their authors wrote them. Any thread. */
#pragma once

#include <stdbool.h>

/* Parameter types are left out unless `whole`. The caller frees the result, which is a plain copy
 * of a name that is not mangled. */
char *demangle(const char *name, bool whole);
