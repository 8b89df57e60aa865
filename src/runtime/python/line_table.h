/* From an instruction to its line, in each of CPython's three formats. Nothing in a table is
 * trusted. Any thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct python_lines {
    unsigned minor; /* of the version that made them */
    int32_t first_line;
    const uint8_t *bytes;
    size_t size;
};

/* `offset` is in bytes. An instruction that has no line of its own gets that of the one before.
 * 0 if the table does not reach so far. */
uint32_t python_line_at(const struct python_lines *lines, int32_t offset);
