/* The events that match a pattern, and which of them open here. One thread at a time. */
#pragma once

#include "base/arena.h"
#include "base/notes.h"
#include "event/catalog.h"
#include "event/preset.h"

enum availability { EVENT_UNTRIED, EVENT_REFUSED, EVENT_COUNTS, EVENT_SAMPLES };

struct surveyed_event {
    struct event_entry entry;
    enum availability availability;
    const char *refusal;                /* why, in a few words; or NULL */
    const struct preset_recipe *recipe; /* of a preset that has one here; or NULL */
    size_t order;
};

struct survey {
    struct arena strings;
    ARRAY(struct surveyed_event) findings; /* by kind */
    struct notes notes;
};

/* A pattern is a kind, a glob or a part of a name; failing those, a part of a description. The list
 * ends with NULL, and a NULL list takes every event. */
void survey_run(struct survey *survey, struct catalog *catalog, char *const *patterns);
void survey_free(struct survey *survey);
