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
    STYLE_COUNT,
};

struct glyphs {
    const char *eighths[9]; /* of a cell, from the left */
    const char *levels[9];  /* from the bottom */
    const char *dot, *ellipsis, *down, *enter, *inside, *caret, *pointer;
    const char *zero, *floor;                 /* in a table, and in a chart */
    const char *branch, *last_branch, *trunk; /* of a tree */
};

struct theme {
    bool unicode;
    const struct glyphs *glyphs;
    uint32_t attributes[STYLE_COUNT];
};

/* Once the terminal is open. */
void theme_load(struct theme *theme);
enum style style_for_percent(double percent);
