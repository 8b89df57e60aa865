/* Fitting a BPF program to the running kernel takes the layout of a few structures. libbpf would
 * read megabytes of types for those, so they are kept from one run to the next. Any thread. */
#pragma once

#include <stddef.h>

#include "base/user/cache.h"

/* For the bytes of a program that names only fields of structures. Gives the path of a file for
 * libbpf's `btf_custom_path`; false if there is none. */
bool kernel_types_for(const void *program, size_t size, char path[PATH_MAX]);
