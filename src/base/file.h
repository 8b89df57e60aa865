/* Reading the small files of /proc and /sys, and writing files whole. Any thread. */
#pragma once

#include <dirent.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

/* Reads up to size - 1 bytes, less a final newline. On failure the text is empty and errno set. */
bool file_read(char *text, size_t size, const char *path_format, ...) PRINTF_LIKE(3);
bool file_read_at(int directory, const char *path, char *text, size_t size);
/* The number in a file, or `fallback`. */
int64_t file_read_number(int64_t fallback, const char *path_format, ...) PRINTF_LIKE(2);

/* Opens a regular file for reading. Anything else fails with EINVAL and is never opened, since
 * opening a FIFO can block and opening a device can have effects. */
int file_open_regular(const char *path_format, ...) PRINTF_LIKE(1);

/* Of the first `size` bytes. It finds damage, and is no defence against a forger. */
uint64_t file_checksum(int file, uint64_t size);

DIR *directory_open_at(int parent, const char *path_format, ...) PRINTF_LIKE(2);
/* The next name that does not start with a dot; NULL at the end, or for a NULL directory. */
const char *directory_next(DIR *directory);

/* A file that appears whole or not at all. */
struct output {
    FILE *stream; /* of a regular file, its descriptor can be read too */
    char path[PATH_MAX];
    bool nameless;
    char temporary[PATH_MAX]; /* empty while nameless, and for a pipe, terminal or device */
};

/* A path of NULL or "-" is standard output. */
bool output_open(struct output *output, const char *path, struct error *error);
bool output_commit(struct output *output, struct error *error);
/* Does nothing after output_commit(), or to a zeroed output. */
void output_discard(struct output *output);
