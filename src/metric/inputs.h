/* Finding a formula's inputs in a list of events, under any of their spellings. One thread. */
#pragma once

#include "event/event.h"
#include "metric/metric.h"

enum { LEVELS_USER = 1, LEVELS_KERNEL = 2, LEVELS_BOTH = 3 };

struct input {
    char name[EVENT_NAME_SIZE]; /* one for all spellings, without modifiers */
    unsigned levels;
    bool usable;
};

struct input_list {
    ARRAY(struct input) list;
};

struct input input_of(const char *event_name, bool usable);
/* Whether a name is that of a generic event, under any of its spellings and with any modifiers. */
bool metric_event_is(const char *name, const char *generic);

/* Takes only events that count at these levels, unless the formula gives a modifier itself:
 * cycles:u does not go with instructions:k. Usable events come first. Fails as metric_compile(). */
bool input_list_bind(const struct input_list *inputs, const struct metric_list *own,
                     const struct metric *metric, unsigned levels, struct formula *formula,
                     struct error *error);
bool input_list_has_levels(const struct input_list *inputs, unsigned levels);
void input_list_free(struct input_list *inputs);
