#include "ui/widgets/pen.h"

#include <curses.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/memory.h"
#include "base/text.h"

struct pen pen_at(const struct theme *theme, int y, int width)
{
    return (struct pen){.theme = theme, .y = y, .end = width};
}

void pen_fill(const struct pen *pen, enum style style, int width)
{
    attrset((int)pen->theme->attributes[style]);
    mvhline(pen->y, pen->x, ' ' | pen->theme->attributes[style], width);
}

struct pen pen_for_row(const struct theme *theme, int y, int width, bool on_cursor)
{
    struct pen pen = pen_at(theme, y, width);
    pen.on_cursor = on_cursor;
    if (on_cursor)
        pen_fill(&pen, STYLE_CURSOR, width);
    pen_text(&pen, STYLE_PLAIN, on_cursor ? theme->glyphs->pointer : " ");
    return pen;
}

static char *harmless(const struct theme *theme, const char *text)
{
    return text_escape(text, theme->unicode ? TEXT_PRINTABLE : TEXT_ASCII);
}

/* Of harmless text. Moves past one character, and returns its width in cells. */
static int next_character(const char **text, wchar_t *character)
{
    uint32_t code;
    *text += text_decode(*text, &code);
    int width = code < 0x80 ? 1 : wcwidth((wchar_t)code);
    *character = width < 0 ? L'?' : (wchar_t)code;
    return abs(width);
}

static int width_of(const char *text)
{
    int width = 0;
    for (wchar_t character; *text;)
        width += next_character(&text, &character);
    return width;
}

int pen_width_of(const struct theme *theme, const char *text)
{
    AUTO_FREE char *safe = harmless(theme, text);
    return width_of(safe);
}

static void put(struct pen *pen, enum style style, const char *safe, int end)
{
    wchar_t characters[256];
    int count = 0;
    attrset((int)(pen->on_cursor ? pen->theme->on_cursor : pen->theme->attributes)[style]);
    if (move(pen->y, pen->x) == ERR)
        return;
    while (*safe) {
        int width = next_character(&safe, &characters[count]);
        if (pen->x + width > end)
            break;
        pen->x += width;
        if (++count == COUNT_OF(characters)) {
            addnwstr(characters, count);
            count = 0;
        }
    }
    if (count)
        addnwstr(characters, count);
}

static void put_fitted(struct pen *pen, enum style style, const char *safe, int end)
{
    bool fits = width_of(safe) <= end - pen->x;
    put(pen, style, safe, fits ? end : end - 1);
    if (!fits)
        put(pen, style, pen->theme->glyphs->ellipsis, end);
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
    AUTO_FREE char *safe = harmless(pen->theme, text);
    put_fitted(pen, style, safe, pen->end);
}

void pen_format(struct pen *pen, enum style style, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pen_text(pen, style, text);
}

void pen_glyph(struct pen *pen, enum style style, const char *glyph, int times)
{
    uint32_t code;
    cchar_t cell;
    times = MIN(times, pen->end - pen->x);
    attr_t look = (pen->on_cursor ? pen->theme->on_cursor : pen->theme->attributes)[style];
    text_decode(glyph, &code);
    if (times > 0 && (code != ' ' || pen->on_cursor)) {
        attrset(A_NORMAL);
        setcchar(&cell, (wchar_t[]){(wchar_t)code, 0}, look & ~A_COLOR, (short)PAIR_NUMBER(look),
                 NULL);
        mvhline_set(pen->y, pen->x, &cell, times);
    }
    pen->x += MAX(times, 0);
}

static void pad_to(struct pen *pen, enum style style, int x)
{
    x = MIN(x, pen->end);
    if (style == STYLE_HEADING && x > pen->x)
        pen_fill(pen, style, x - pen->x);
    pen->x = MAX(pen->x, x);
}

void pen_cell(struct pen *pen, enum style style, int width, enum alignment alignment,
              const char *text)
{
    AUTO_FREE char *safe = harmless(pen->theme, text);
    int end = pen->x + width;
    if (alignment == ALIGN_RIGHT)
        pad_to(pen, style, end - width_of(safe));
    put_fitted(pen, style, safe, MIN(end, pen->end));
    pad_to(pen, style, end + 1);
}

void pen_bar(struct pen *pen, enum style style, int width, double fraction)
{
    int end = pen->x + width;
    int eighths = (int)(MIN(fraction, 1) * width * 8 + 0.5);
    pen_glyph(pen, style, pen->theme->glyphs->eighths[8], eighths / 8);
    pen_glyph(pen, style, pen->theme->glyphs->eighths[MAX(eighths, 0) % 8], eighths % 8 > 0);
    pad_to(pen, style, end + 1);
}

void pen_trend(struct pen *pen, enum style style, int width, const float *points, size_t count)
{
    pen_trend_up_to(pen, style, width, points, count, 0);
}

void pen_trend_up_to(struct pen *pen, enum style style, int width, const float *points,
                     size_t count, float highest)
{
    int end = pen->x + width;
    size_t first = count - MIN(count, (size_t)width);
    for (size_t i = first; i < count; i++)
        highest = points[i] > highest ? points[i] : highest;
    pad_to(pen, style, end - (int)(count - first));
    for (size_t i = first; i < count; i++) {
        /* Not to the top of the cell, so that the rows stay apart. */
        int level = points[i] > 0 ? 1 + (int)(points[i] / highest * 4 + 0.5F) : 0;
        pen_glyph(pen, style, pen->theme->glyphs->levels[level], 1);
    }
    pad_to(pen, style, end + 1);
}

/* A character is never wider than its bytes are many. */
size_t first_line_length(const char *text, int width)
{
    size_t limit = (size_t)MAX(width, 4);
    if (strlen(text) <= limit)
        return strlen(text);
    for (size_t length = limit; length; length--)
        if (text[length] == ' ')
            return length;
    while (limit > 1 && (text[limit] & 0xc0) == 0x80)
        limit--;
    return limit;
}

int wrapped_height(const char *text, int width)
{
    int height = 0;
    for (; *text; text += *text == ' ', height++)
        text += first_line_length(text, width);
    return height;
}

int pen_wrap(struct pen pen, enum style style, int height, const char *text)
{
    int taken = 0;
    for (; *text && taken < height; text += *text == ' ', taken++) {
        struct pen line = pen;
        line.y += taken;
        size_t length =
            taken + 1 < height ? first_line_length(text, pen.end - pen.x) : strlen(text);
        pen_format(&line, style, "%.*s", (int)length, text);
        text += length;
    }
    return taken;
}

enum { LEAST_OF_CAUSE = 16 }; /* bytes */

/* The mark that the last clause follows; or NULL. */
static const char *find_advice(const char *text)
{
    const char *found = NULL;
    for (const char *at = text; *at; at++)
        if (at - text > LEAST_OF_CAUSE && strchr(":;.", *at) && at[1] == ' ' && at[2])
            found = at;
    return found;
}

/* The caller frees it. */
static char *with_cause_cut(const char *text, size_t kept, const char *ellipsis)
{
    const char *advice = find_advice(text);
    while (kept && (text[kept] & 0xc0) == 0x80)
        kept--;
    size_t size = strlen(text) + strlen(ellipsis) + 1;
    char *cut = memory_zeroed(size, 1);
    text_format(cut, size, "%.*s%s%s", (int)kept, text, ellipsis, advice ? advice + 1 : "");
    return cut;
}

int advice_height(const char *text, int width)
{
    AUTO_FREE char *shortest = with_cause_cut(text, MIN(strlen(text), LEAST_OF_CAUSE), "...");
    return MIN(wrapped_height(shortest, width), wrapped_height(text, width));
}

int pen_advise(struct pen pen, enum style style, int height, const char *text)
{
    int width = pen.end - pen.x;
    const char *advice = find_advice(text);
    if (!advice || wrapped_height(text, width) <= height || advice_height(text, width) > height)
        return pen_wrap(pen, style, height, text);
    for (size_t kept = (size_t)MIN(advice - text, width * height);; kept--) {
        AUTO_FREE char *shorter = with_cause_cut(text, kept, pen.theme->glyphs->ellipsis);
        if (kept <= LEAST_OF_CAUSE || wrapped_height(shorter, width) <= height)
            return pen_wrap(pen, style, height, shorter);
    }
}
