/* Opens what `report` is given so that it can be read twice: a file, the folder that
 * `perf record --threads` writes, or a pipe, which is copied to a file with no name. */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/error.h"

/* The start of a frame that Zstandard skips. */
#define SAVED_PROFILE_MAGIC "]*M\x18\x1c\0\0\0pmutop\0\0"

struct input_file {
    const char *name; /* for messages */
    int file;
    ARRAY(int) siblings; /* of a folder: the files that hold the rest of the records */
    uint64_t written_ns; /* since 1970 */
};

/* A path of "-" is standard input. On failure too, the caller calls input_file_close(). */
bool input_file_open(struct input_file *input, const char *path, struct error *error);
void input_file_close(struct input_file *input);
bool input_file_is_recording(const struct input_file *input);
bool input_file_is_saved_profile(const struct input_file *input);
