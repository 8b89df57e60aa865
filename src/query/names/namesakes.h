/* For outputs in which a name is all that tells functions apart. Where several of a runtime's
 * functions have one name, each gets its file: "load (users.py)". The reader's thread. */
#pragma once

#include "query/paths.h"

struct namesake {
    const char *name, *path;
    uint32_t line;
    uint8_t sides; /* a bit for each profile that has it */
    uint64_t period;
    size_t last_path; /* that was counted, from 1 */
    const char *shown;
};

/* A zeroed one knows of none. */
struct namesakes {
    struct pool keys; /* a name and a path, tagged with the line, under the function's index */
    ARRAY(struct namesake) list;
    struct pool texts;
    size_t path_count;
    uint8_t sides;
};

/* `side` is 0, or 1 for the second of two profiles that are compared. Between those, folders and
 * lines may have changed, so only what one profile needs is added to a name, and never a line. */
void namesakes_add(struct namesakes *namesakes, const struct names *names,
                   const struct paths *paths, int side);
void namesakes_add_event(struct namesakes *namesakes, struct profile *profile,
                         const struct selection *selection, uint16_t event, int side);
/* After the last has been added. */
void namesakes_settle(struct namesakes *namesakes);
/* In place of names_symbol(). */
const char *namesakes_symbol(const struct namesakes *namesakes, struct names *names,
                             uint32_t function);
void namesakes_free(struct namesakes *namesakes);
