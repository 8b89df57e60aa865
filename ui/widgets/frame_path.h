/* A place in a call tree, as the frames that lead to it from below the root. A frame's id changes
 * when its name arrives, and inlined calls appear between frames later still, so a path that is
 * kept must follow. The main thread. */
#pragma once

#include "query/traces.h"

struct frame_path {
    ARRAY(uint32_t) frames;
};

/* Keeps its functions from being swept, for a path that is held from one refresh to the next. */
void frame_path_pin(const struct frame_path *path, struct names *names);
/* If no trace starts with the path, makes it the start of the heaviest trace that it may have
 * become. It stays as it is if there is none. */
void frame_path_follow(struct frame_path *path, struct profile *profile,
                       const struct traces *traces, bool inverted);
