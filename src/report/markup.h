/* What the HTML and SVG reports share: escaping, and the frame and style of a page, which needs no
 * other file. Any thread. */
#pragma once

#include <stdio.h>

#include "base/notes.h"

/* Makes any bytes safe as text, or as the value of an attribute. */
void markup_text(const char *text, FILE *out);
/* The text in an element. `tag` may go on with attributes. */
void markup_element(FILE *out, const char *tag, const char *format, ...) PRINTF_LIKE(3);

void page_begin(const char *title, FILE *out);
void page_notes(const struct notes *notes, FILE *out);
/* A term and its value, in a <dl>. */
void page_fact(FILE *out, const char *term, const char *format, ...) PRINTF_LIKE(3);
/* Opens a table with a row of titles, which end with NULL. One that starts with '>' is of numbers.
 */
void page_table_begin(const char *const *titles, FILE *out);
void page_table_title(const char *title, bool numbers, FILE *out);
void page_table_end(FILE *out);
