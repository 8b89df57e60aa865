#include "ui/widgets/widgets.h"

#include <limits.h>
#include <string.h>
#include <wchar.h>

#include "base/memory.h"

static bool click_row(struct scroller *scroller, int y, size_t count)
{
    int line = y - scroller->area.top;
    if (line < 0 || line >= scroller->area.height || scroller->first + (size_t)line >= count)
        return false;
    scroller->cursor = scroller->first + (size_t)line;
    return true;
}

bool scroller_key(struct scroller *scroller, const struct key *key, size_t count)
{
    size_t page = (size_t)MAX(scroller->area.height - 1, 1);
    size_t last = count ? count - 1 : 0;
    size_t cursor = MIN(scroller->cursor, last);
    if (key->code == CODE_CLICK)
        return click_row(scroller, key->y, count);
    switch (key_move(key)) {
    case CODE_UP:
    case CODE_PAGE_UP:
        cursor -= MIN(cursor, key->code == CODE_UP ? 1 : page);
        break;
    case CODE_DOWN:
    case CODE_PAGE_DOWN:
        cursor += MIN(last - cursor, key->code == CODE_DOWN ? 1 : page);
        break;
    case CODE_HOME:
        cursor = 0;
        break;
    case CODE_END:
        cursor = last;
        break;
    default:
        return false;
    }
    scroller->cursor = cursor;
    return true;
}

size_t scroller_fit(struct scroller *scroller, struct area area, size_t count)
{
    size_t height = (size_t)MAX(area.height, 0);
    scroller->area = area;
    if (scroller->centres)
        scroller->first = scroller->cursor - MIN(scroller->cursor, height / 2);
    scroller->centres = false;
    scroller->cursor = MIN(scroller->cursor, count ? count - 1 : 0);
    scroller->first = MIN(scroller->first, count - MIN(count, height));
    scroller->first = MIN(scroller->first, scroller->cursor);
    if (height && scroller->cursor >= scroller->first + height)
        scroller->first = scroller->cursor + 1 - height;
    return MIN(count, scroller->first + height);
}

struct pen scroller_pen(const struct scroller *scroller, const struct theme *theme, size_t row)
{
    return pen_for_row(theme, scroller->area.top + (int)(row - scroller->first),
                       scroller->area.width, row == scroller->cursor && !scroller->passive);
}

bool field_key(struct field *field, const struct key *key)
{
    size_t length = strlen(field->text);
    if (key->code == CODE_ERASE) {
        while (length && (field->text[--length] & 0xc0) == 0x80)
            continue;
    } else if (key->code < ' ' && key->code != CONTROL('U')) {
        return false;
    } else if (key->code == CONTROL('U')) {
        length = 0;
    } else if (length + MB_LEN_MAX < sizeof field->text) {
        size_t added = wcrtomb(field->text + length, (wchar_t)key->code, &(mbstate_t){0});
        length += added == (size_t)-1 ? 0 : added;
    }
    field->text[length] = '\0';
    return true;
}

bool filter_key(struct field *field, bool *typing, const struct key *key)
{
    if (field_key(field, key))
        return true;
    if (key->code == CODE_ESCAPE)
        field->text[0] = '\0';
    *typing = key->code != CODE_ENTER && key->code != CODE_ESCAPE;
    return !*typing;
}

void field_draw(const struct field *field, struct pen *pen, const char *prompt)
{
    pen_format(pen, STYLE_KEY, " %s ", prompt);
    pen_text(pen, STYLE_STRONG, field->text);
    pen_text(pen, STYLE_ACCENT, pen->theme->glyphs->caret);
}
