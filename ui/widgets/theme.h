/* Colours and glyphs for the terminal at hand. The colours are mid-tones on the terminal's own
 * background, so that they read on dark and light alike. The main thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_GHOST,
    STYLE_ACCENT,
    STYLE_KEY,
    STYLE_BADGE,
    STYLE_ALARM_BADGE,
    STYLE_HEADING,
    STYLE_CURSOR,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_COOL,
    STYLE_KERNEL,
    STYLE_PLOT,
    STYLE_PLOT_PART,
    STYLE_PLOT_BOTH, /* the part, in front of the whole */
    STYLE_FLAME_QUIET,
    STYLE_FLAME_MATCH,
    STYLE_FLAME_KERNEL,                        /* two shades */
    STYLE_FLAME_USER = STYLE_FLAME_KERNEL + 2, /* four */
    STYLE_FLAME_GROWN = STYLE_FLAME_USER + 4,  /* a little, and much; as is the next */
    STYLE_FLAME_SHRUNK = STYLE_FLAME_GROWN + 2,
    STYLE_COUNT = STYLE_FLAME_SHRUNK + 2,
};

struct glyphs {
    const char *eighths[9]; /* of a cell, from the left */
    const char *levels[9];  /* from the bottom */
    const char *dot, *ellipsis, *down, *up, *edge, *enter, *inside, *caret, *pointer;
    const char *zero, *floor;                 /* in a table, and in a chart */
    const char *tick, *chosen, *line, *track; /* on an axis, and of a meter */
    const char *branch, *last_branch, *trunk; /* of a tree */
};

struct theme {
    bool unicode, coloured;
    const struct glyphs *glyphs;
    uint32_t attributes[STYLE_COUNT], on_cursor[STYLE_COUNT];
};

/* Once the terminal is open. */
void theme_load(struct theme *theme);
enum style style_for_percent(double percent);
