/* The options that name stores of history, and a time in them. */
#pragma once

#include "cli/inputs.h"

/* The first is for a command with struct input_options. The second has only --store. */
extern const struct option_group history_options, store_options;

/* Those of --store, and of the words that follow the options; or the default one. */
struct store_paths {
    ARRAY(const char *) list;
};

struct store_paths history_store_paths(const struct options *options);
void store_paths_free(struct store_paths *paths);

/* With no samples yet. NULL on failure. */
struct session *history_open_session(const struct input_options *options,
                                     enum reading_purpose purpose, struct error *error);
/* That of the first --since and --until, or of the second, within the session's. */
bool history_choose_time(const struct input_options *options, size_t index,
                         const struct session *session, struct time_range *time,
                         struct error *error);
