/* The source line of each location, and the functions that were inlined at it, looked up when
 * first asked for. The reader's thread. */
#pragma once

#include "profile/names.h"

/* Innermost first. The last is the function that names_resolve() gives. */
struct inline_chain {
    const struct inline_frame {
        uint32_t function, line;
        uint32_t first_line; /* the number of the function's; or 0 */
    } * items;
    size_t count;
};

/* They last until names_sweep(). Until the answer comes, there is one, at LINE_LOADING. */
struct inline_chain inline_chain_at(struct names *names, struct location *location);

/* For a location that was saved with its names, and the lines that those need. */
void inline_chain_assign(struct names *names, struct location *location, struct inline_chain chain);
uint32_t line_add(struct names *names, const char *file, uint32_t number);

/* Takes the answers that have come. True if there were any. */
bool inlining_update(struct names *names);

/* As "file.c:12". It lasts until names_sweep(). */
const char *line_name(struct names *names, uint32_t line);
/* A line's file by its base name, and by its folder too where another file has that name. */
const char *line_file_name(struct names *names, uint32_t line);
