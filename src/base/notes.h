/* What the user should know about a measurement: one line a topic, the newest wording kept.
 * A zeroed list is empty. One thread. */
#pragma once

#include "base/array.h"
#include "base/error.h"

struct note {
    char topic[64];
    char text[512];
};

struct notes {
    ARRAY(struct note) list;
};

void notes_set(struct notes *notes, const char *topic, const char *format, ...) PRINTF_LIKE(3);
/* Those whose text is not there yet, whatever their topics. */
void notes_add_new(struct notes *notes, const struct notes *more);
bool notes_has(const struct notes *notes, const char *topic);
void notes_remove(struct notes *notes, const char *topic);
void notes_free(struct notes *notes);
