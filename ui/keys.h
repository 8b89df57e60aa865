/* Keys, the actions that they stand for, and their help: one table. The main thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum action {
    ACTION_NONE,
    ACTION_UP,
    ACTION_DOWN,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_ENTER,
    ACTION_BACK,
    ACTION_CHOOSE_EVENT,
    ACTION_NEXT_EVENT,
    ACTION_PREVIOUS_EVENT,
    ACTION_EVENTS,
    ACTION_HOTSPOTS,
    ACTION_FLAME,
    ACTION_ANNOTATE,
    ACTION_WHOLE_NAME,
    ACTION_NEXT_HOT,
    ACTION_PREVIOUS_HOT,
    ACTION_BASELINE,
    ACTION_NO_BASELINE,
    ACTION_PROCESSES,
    ACTION_CPUS,
    ACTION_SORT_NEXT,
    ACTION_SORT_PREVIOUS,
    ACTION_SORT_BY,
    ACTION_REVERSE,
    ACTION_LAYOUT,
    ACTION_CHOOSE_LAYOUT,
    ACTION_GROUP,
    ACTION_FILTER,
    ACTION_ZOOM_OBJECT,
    ACTION_ZOOM_THREAD,
    ACTION_ZOOM_KERNEL,
    ACTION_IDLE,
    ACTION_WINDOW,
    ACTION_ZERO,
    ACTION_FREEZE,
    ACTION_STACKS,
    ACTION_RANK_TOTAL,
    ACTION_SAVE,
    ACTION_SAVE_SET,
    ACTION_HELP,
    ACTION_REDRAW,
    ACTION_QUIT,
};

enum key_kind { KEY_IS_CHARACTER, KEY_IS_ERASE, KEY_IS_DELETE, KEY_IS_CLICK, KEY_IS_OTHER };

struct key {
    enum key_kind kind;
    enum action action;
    wchar_t character;
    int y, x; /* of a click */
};

struct binding {
    enum action action;
    int codes[3];            /* characters; ncurses' function keys are negated */
    const char *section;     /* of the help, where a new one starts */
    const char *keys, *help; /* NULL if the line before covers it */
};

extern const struct binding bindings[];
extern const size_t binding_count;

/* False when no key is waiting. */
bool key_read(struct key *key);
