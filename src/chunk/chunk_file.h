/* A file of chunks. It is a Zstandard file: a frame that says what it is, and then one frame with a
 * checksum for each chunk. So damage costs only the chunks that it touches. One thread. */
#pragma once

#include <stdio.h>

#include "chunk/chunk.h"
#include "chunk/head.h"
#include "perfdata/input_file.h"

void chunk_file_begin(FILE *out);
void chunk_file_add(FILE *out, const struct chunk_head *head, const struct chunk *chunk);

/* False stops the reading. */
typedef bool chunk_visitor(void *context, const struct chunk_head *head, const struct chunk *chunk,
                           struct error *error);
/* Visits the chunks that are whole, and says whether anything else was there. It fails if none
 * is, or if a newer version wrote the file. */
bool chunk_file_read(const struct input_file *input, chunk_visitor *visit, void *context,
                     bool *is_damaged, struct error *error);
