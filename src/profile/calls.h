/* The source line of each location, and the functions that were inlined at it, looked up when
 * first asked for. The reader's thread. */
#pragma once

#include "profile/names.h"

/* Innermost first. The last is the function that names_resolve() gives. */
struct calls {
    const struct call {
        uint32_t function, line;
    } * items;
    size_t count;
};

/* They last until names_sweep(). Until the answer comes, there is one, at LINE_LOADING. */
struct calls calls_at(struct names *names, struct location *location);

/* Takes the answers that have come. True if there were any. */
bool calls_update(struct names *names);

/* As "file.c:12". It lasts until names_sweep(). */
const char *calls_line_name(struct names *names, uint32_t line);
/* A line's file by its base name, and by its folder too where another file has that name. */
const char *calls_file_name(struct names *names, uint32_t line);
