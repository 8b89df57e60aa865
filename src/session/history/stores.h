/* Stores of history as a session's source. They are too large to read whole, so the profile holds
 * the time that is being looked at, as finely as can be read in a moment. Its times are since 1970.
 * The main thread. */
#pragma once

#include "session/session.h"

/* Any of them may be zeroed; with all three, it is all of the time. */
struct wanted_time {
    struct time_range shown, compared; /* their ends are exact */
    struct time_range around;          /* for a plot */
};

/* For an empty session. It reads their events, and no samples. */
bool session_open_stores(struct session *session, const char *const *paths, size_t count,
                         struct error *error);
/* A session for the screen, on the store of the machine that a live one samples. NULL on failure.
 */
struct session *session_open_history_of(const struct session *live, const char *path,
                                        struct error *error);
/* Changes the store's ids, unless the profile has that time already. Does nothing for another
 * source. */
bool session_read_time(struct session *session, struct wanted_time wanted, struct error *error);
/* For a report: the profile is then of that time alone. */
bool session_read_only(struct session *session, struct time_range time, struct error *error);

/* For session.c. The second returns whether they have grown. */
uint64_t stores_due_ns(const struct stores *stores);
bool stores_follow(struct session *session);
void stores_close(struct stores *stores);
