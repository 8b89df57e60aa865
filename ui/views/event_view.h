/* For a view of one kind of event, which it adds while it is open unless that is sampled already.
 * The main thread. */
#pragma once

#include "ui/app.h"

/* The first member of such a view's state. */
struct event_view {
    struct app *app;
    uint16_t event, ranked_before;
    bool added_event, added_stacks; /* so they go with the view */
};

struct event_view_kind {
    const struct view_type *type;
    enum event_role role;
    const char *event;   /* to add */
    const char *absence; /* what to say of samples that lack it */
    size_t state_bytes;
};

/* NO_ID if none is sampled. */
uint32_t event_view_find(const struct app *app, enum event_role role);
/* Closes every view but the hotspots, and returns the new state, which is otherwise zero. NULL if
 * the view was open already, or the user has been told why it cannot be. */
void *event_view_open(struct app *app, const struct event_view_kind *kind);
/* For its `destroy`. */
void event_view_close(const struct event_view *view);
/* A flame graph above it, so that its event stays. */
KEY_ACTION(event_view_show_flame);
