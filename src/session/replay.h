/* Recordings as the source of a session. The main thread. */
#pragma once

#include "perfdata/input_file.h"
#include "session/session.h"

/* Adds a recording or a saved profile to a session from session_create(). Events of one name add
 * up. */
bool session_replay(struct session *session, const struct input_file *input, struct error *error);
