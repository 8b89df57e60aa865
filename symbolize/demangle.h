/* C++, Rust, D, OCaml, Java and .NET names as their authors wrote them. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Parameter types are left out unless `whole`. The caller frees the result, which is a plain copy
 * of a name that is not mangled. */
char *demangle(const char *name, bool whole);

/* .NET compiles a method several times, and ends each name with a tier: "[OptimizedTier1]". */
size_t length_without_tier(const char *name);

/* Shortens a readable name toward `width` cells and keeps its own last part: template arguments go
 * from the innermost out, then parameters, then the scopes or packages from
 * the left. The caller frees the result. */
char *shorten_name(const char *name, size_t width);
