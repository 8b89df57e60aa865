/* Where a piece of code comes from, as DWARF or Go's table tells it. Plain values. */
#pragma once

#include <stdint.h>

struct source_frame {
    const char *function; /* the one inlined here, as its symbol would be; NULL for the outermost */
    const char *folder;   /* that the compiler ran in, if `file` is relative; else NULL */
    const char *file;     /* NULL if unknown */
    uint32_t line;
    uint32_t first_line;    /* of the function, from which compilers count its lines; or 0 */
    uint32_t discriminator; /* tells apart the blocks of one line; as DWARF has it */
};

enum { DEEPEST_INLINING = 64 };
