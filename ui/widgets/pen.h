/* Drawing on one line of the screen, from left to right, never past its end.
 *
 * All text passes through here, and here names from outside are made harmless. The main thread. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "ui/widgets/theme.h"

struct area {
    int top, height, width;
};

struct pen {
    const struct theme *theme;
    int y, x, end;
    bool on_cursor; /* everything takes the cursor's background */
};

enum alignment { ALIGN_LEFT, ALIGN_RIGHT };

struct pen pen_at(const struct theme *theme, int y, int width);
/* The same, on a line that is filled with the cursor's colour if `on_cursor`. */
struct pen pen_for_row(const struct theme *theme, int y, int width, bool on_cursor);

/* Blanks cells from the pen on, and leaves it where it is. */
void pen_fill(const struct pen *pen, enum style style, int width);

/* What does not fit ends in an ellipsis. */
void pen_text(struct pen *pen, enum style style, const char *text);
void pen_format(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3);
/* One of the theme's glyphs, so many times. Far cheaper than text, which must be made harmless. */
void pen_glyph(struct pen *pen, enum style style, const char *glyph, int times);
/* These take exactly `width` cells, and a space after them. */
void pen_cell(struct pen *pen, enum style style, int width, enum alignment alignment,
              const char *text);
void pen_bar(struct pen *pen, enum style style, int width, double fraction);
/* The last `width` of the points, scaled to their highest. */
void pen_trend(struct pen *pen, enum style style, int width, const float *points, size_t count);
/* The same, but the top is no lower than `highest`. */
void pen_trend_up_to(struct pen *pen, enum style style, int width, const float *points,
                     size_t count, float highest);

int pen_width_of(const struct theme *theme, const char *text);
/* Breaks text at spaces into at most `height` lines from the pen's place down. Returns how many
 * it took. */
int pen_wrap(struct pen pen, enum style style, int height, const char *text);
/* The bytes that pen_wrap() puts on its first line. */
size_t first_line_length(const char *text, int width);
/* How many lines pen_wrap() needs at this width. */
int wrapped_height(const char *text, int width);
/* As pen_wrap(), for a cause and then its advice. If they do not fit, the cause is cut. */
int pen_advise(struct pen pen, enum style style, int height, const char *text);
/* The fewest lines in which pen_advise() shows the whole advice. */
int advice_height(const char *text, int width);
