/* Saved profiles as the source of a session. The main thread. */
#pragma once

#include "perfdata/input_file.h"
#include "session/session.h"

/* Adds one to a session from session_create(). Events of one name add up. */
bool session_add_saved_profile(struct session *session, const struct input_file *input,
                               struct error *error);
