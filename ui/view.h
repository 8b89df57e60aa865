/* What makes a view: a constant descriptor with its own keys, help and drawing. To add one, write
 * its file in views/; one that has a tab is also listed in views/views.c. The main thread. */
#pragma once

#include "query/series.h"
#include "report/plain_table.h"
#include "report/report.h"
#include "ui/widgets/widgets.h"

struct app;
struct count_table;

typedef void key_action(void *state, struct app *app, const struct key *key);

#define UNUSED __attribute__((unused))
/* `state` is that of the view on the screen. */
#define KEY_ACTION(name)                                                                           \
    void name(void *state UNUSED, struct app *app UNUSED, const struct key *key UNUSED)

/* A table of these ends with one that has no characters. The help is made from the same tables. */
struct binding {
    const char *characters;  /* any of them */
    int code;                /* or this one; 0 for none */
    key_action *act;         /* NULL for a line that is only help */
    const char *keys, *help; /* NULL if the line before covers it */
    const char *section;     /* of the help, where a new one starts */
};

/* On the key bar. Those that come first stay longest as the screen narrows. */
struct hint {
    const char *keys, *label; /* "\n" stands for the Enter key's glyph */
    int code;                 /* that a click stands for */
};

/* What a view shows, for a file. It starts as the app's query, and a view narrows or replaces it.
 */
struct view_contents {
    const struct format *format; /* that has been chosen */
    struct query query;
    bool of_stacks; /* those that `stacks` excludes are left out */
    struct stack_filter stacks;
    struct plain_table table; /* in its place, if this has columns and the format holds it */
    const struct count_table *counts; /* in its place; or NULL */
};

/* All but `draw`, `destroy` and `hints` may be NULL. */
struct view_type {
    const char *name;
    /* For a view with a tab: the key that opens it from anywhere. */
    char key;
    void (*open)(struct app *app);
    const char *short_name; /* for a narrow screen; or NULL */
    const char *summary;    /* for the help */
    /* If not, it has no tab, and its key says why. */
    bool (*can_work)(const struct app *app);
    bool needs_stacks;
    enum format_subject subject; /* what it shows, and so saves */
    bool takes_text;             /* letters are typed into it */
    bool hides_strip;            /* it needs the room, or has nothing to do with time */
    bool is_help;                /* it has the notes, and changes nothing of the view below */
    bool is_overlay;             /* the view below it stays in sight */
    int strip_margin; /* where its own columns of time begin, for the strip to match; or 0 */

    /* Reads the session again. Results that point into it are stale until then. */
    void (*refresh)(void *state, struct app *app);
    /* At each refresh, for every open view, whether or not it is on the screen. */
    void (*tick)(void *state, struct app *app);
    void (*draw)(void *state, struct app *app, struct area area);
    /* The line above the key bar. */
    void (*status)(void *state, struct app *app, struct pen *pen);
    /* Sets the part of the strip that the cursor's row has. */
    void (*highlight)(void *state, struct app *app, struct series_request *request);
    void (*describe)(void *state, struct app *app, struct view_contents *contents);
    void (*destroy)(void *state);

    /* Typing and moving. False leaves the key to the bindings, and then to the app's. */
    bool (*input)(void *state, struct app *app, const struct key *key);
    /* Whether one of its keys could only say just now that it cannot work. */
    bool (*refuses)(const void *state, int code);
    const struct binding *bindings;
    const struct hint *hints; /* to one with NULL keys */
};

struct view {
    const struct view_type *type;
    void *state;
};

/* Those with tabs, in their order; to a NULL. */
extern const struct view_type *const main_views[];
