/* Saves what a view shows, while the screen goes on: the samples are copied at once, the source
 * lines that they need are awaited, and background jobs open and write the file. The main thread.
 */
#pragma once

#include "ui/view.h"

struct failed_save {
    size_t serial; /* from 1 */
    bool file_exists;
    struct error error;
};

struct savings {
    ARRAY(struct saving *) waiting; /* for source lines */
    size_t begun, unfinished;
    struct failed_save failed; /* the last */
    char last_path[sizeof(struct field)];
};

enum saving_start { SAVING_UNDER_WAY, SAVING_WOULD_REPLACE, SAVING_FAILED };

/* The app is told how it ends. Unless it `replaces`, a file that exists is left alone. */
enum saving_start saving_start(struct app *app, struct view view, const char *path, bool replaces);
/* Before the screen closes. False if a file that was still being saved could not be. */
bool savings_finish(struct app *app, struct error *error);
/* Writes those whose lines have come; or all, with the lines that there are. */
void savings_advance(struct app *app, bool at_once);
