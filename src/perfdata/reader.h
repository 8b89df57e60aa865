/* Reads perf.data into a session, through the decoder and histogram that live rings use.
 *
 * A first pass takes the metadata, which is then applied in time order. A second takes the samples
 * as they lie, so memory does not grow with their number. The main thread. */
#pragma once

#include "perfdata/input_file.h"
#include "session/session.h"

/* Adds a recording to a session from session_create(). Events of one name add up. */
bool recording_read(struct session *session, const struct input_file *input, struct error *error);
