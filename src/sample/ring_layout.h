/* Keeps a reader's rings at the sizes that its events need and its memory allows. The main thread,
 * while the collector is stopped. */
#pragma once

#include "base/notes.h"
#include "sample/ring_reader.h"
#include "sample/settings.h"

struct ring_layout {
    struct ring_reader *reader;
    const struct sampling *sampling;
    struct notes *notes;
    int epoll;             /* that is to watch the rings */
    size_t lockable_pages; /* SIZE_MAX until other profilers turn out to hold some */
    bool maps_rings;       /* from just before the start */
    bool started;
};

/* Gives every open descriptor a ring of the size that is due, and enables the events that wait. */
bool ring_layout_arrange(struct ring_layout *layout, struct error *error);
