/* The parts that views share: a scrolling cursor, and a line of typed text. Plain values. */
#pragma once

#include "ui/widgets/keys.h"
#include "ui/widgets/pen.h"

struct scroller {
    size_t cursor, first;
    struct area area; /* where the rows were last drawn */
    bool centres;     /* puts the cursor in the middle, the next time that it is drawn */
    bool passive;     /* shows no cursor */
};

/* Whether the key was a move, or a click on a row. */
bool scroller_key(struct scroller *scroller, const struct key *key, size_t count);
/* Keeps the cursor on the screen. Returns the end of the rows to draw from `first` on. */
size_t scroller_fit(struct scroller *scroller, struct area area, size_t count);

struct pen scroller_pen(const struct scroller *scroller, const struct theme *theme, size_t row);

struct field {
    char text[256];
};

/* Whether the key was one that edits. */
bool field_key(struct field *field, const struct key *key);
/* The same for a filter that is being typed: Enter keeps it, and Esc drops it. */
bool filter_key(struct field *field, bool *typing, const struct key *key);
void field_draw(const struct field *field, struct pen *pen, const char *prompt);
