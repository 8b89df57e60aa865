/* Files in ~/.cache/pmutop that only save time at the start. They are the user's alone, as they
 * tell of the kernel, and any may be deleted. Any thread. */
#pragma once

#include <sys/uio.h>

#include "base/file.h"

/* False if this user has no such folder and can make none, or runs with rights that are lent. */
bool cache_file_path(const char *name, char path[PATH_MAX]);
/* -1 unless it is there, nobody else could have written it, and it is as it was written. A checksum
 * follows the `size` bytes of its contents. */
int cache_file_open(const char *path, size_t *size);
/* Whole or not at all. A failure is silent. */
void cache_file_write(const char *path, const struct iovec *parts, size_t count);
