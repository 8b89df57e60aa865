#include "ui/frame.h"

#include <curses.h>

#include "base/clock.h"
#include "base/text.h"
#include "ui/bindings.h"
#include "ui/header.h"
#include "ui/strip.h"
#include "ui/terminal.h"

enum { FEWEST_ROWS_FOR_BARS = 8, FEWEST_ROWS_FOR_HEADER = 4, LONGEST_MESSAGE_ROWS = 3 };

static const char *hint_keys(const struct app *app, const struct hint *hint)
{
    return text_equal(hint->keys, "\n") ? app->theme.glyphs->enter : hint->keys;
}

/* Some keys do less on a recording, or another thing on a row that is no function. */
static const char *hint_label(const struct app *app, const struct hint *hint)
{
    if (!session_can(app->session, CAN_SAMPLE) && text_starts_with(hint->label, "add "))
        return hint->code == 'e' ? "events" : "rank by it";
    if (text_equal(hint->label, "callers") && !grouping_has(&app->query.grouping, SORT_SYMBOL))
        return "functions";
    if (text_equal(hint->label, "now") && !session_can(app->session, CAN_SAMPLE) && !app->live)
        return "all";
    return hint->label;
}

static int hint_width(const struct app *app, const struct hint *hint)
{
    return pen_width_of(&app->theme, hint_keys(app, hint)) + (int)strlen(hint_label(app, hint)) + 3;
}

static bool is_essential(const struct hint *hint)
{
    return hint->code == '?' || hint->code == 'q' || hint->code == CODE_ESCAPE;
}

/* They come first while a range is chosen. */
static const struct hint range_hints[] = {
    {"w", "now", 'w'}, {"[ ]", "move", '['}, {"{ }", "width", '}'}, {"^", "next peak", '^'}, {0}};

struct hint_list {
    struct hint items[32];
    size_t count;
};

static void add_hints(const struct app *app, const struct hint *hints, struct hint_list *list)
{
    for (const struct hint *hint = hints; hint->keys && list->count < COUNT_OF(list->items);
         hint++) {
        bool is_wanted = bindings_offer_key(app, hint->code);
        for (size_t i = 0; i < list->count; i++)
            is_wanted &= list->items[i].code != hint->code;
        if (is_wanted)
            list->items[list->count++] = *hint;
    }
}

static void draw_hints(struct app *app, const struct view_type *view, struct pen pen)
{
    struct hint_list list = {.count = 0};
    if (app->time.window == WINDOW_RANGE && !view->hides_strip && !view->takes_text)
        add_hints(app, range_hints, &list);
    if (session_can(app->session, CAN_SPAN_DAYS) && !view->hides_strip && !view->takes_text)
        add_hints(app, (const struct hint[]){{"@", "go to", '@'}, {0}}, &list);
    add_hints(app, view->hints, &list);
    const struct hint *end = list.items + list.count;
    int spare = pen.end + 1;
    for (const struct hint *hint = list.items; hint < end; hint++)
        spare -= is_essential(hint) ? hint_width(app, hint) : 0;
    for (const struct hint *hint = list.items; hint < end; hint++) {
        spare -= is_essential(hint) ? 0 : hint_width(app, hint);
        if (spare < 0 && !is_essential(hint))
            continue;
        int x = ++pen.x;
        pen_text(&pen, STYLE_KEY, hint_keys(app, hint));
        pen_format(&pen, STYLE_FAINT, " %s", hint_label(app, hint));
        app_add_button(app, &pen, x, (struct key){.code = hint->code});
        pen.x++;
    }
}

/* Returns the rows that it took, which end just above `below`. */
static int draw_message(struct app *app, int below, int width)
{
    if (clock_now_ns() >= app->message.until_ns) {
        app->message.until_ns = 0;
        return 0;
    }
    int height = MIN(wrapped_height(app->message.text, width - 1), LONGEST_MESSAGE_ROWS);
    height = MIN(height, below);
    struct pen pen = pen_at(&app->theme, below - height, width);
    for (struct pen line = pen; line.y < below; line.y++)
        pen_fill(&line, STYLE_PLAIN, width);
    pen.x = 1;
    return pen_advise(pen, app->message.style, height, app->message.text);
}

static bool draw_command_output(const struct app *app, struct pen pen)
{
    char line[512] = "";
    if (app->options->log)
        output_log_last_line(app->options->log, line, sizeof line);
    if (line[0])
        pen_format(&pen, STYLE_FAINT, " output: %s", line);
    return line[0];
}

void frame_draw(struct app *app)
{
    const struct view view = ARRAY_LAST(app->views);
    struct area area = {0, LINES, COLS};
    bool has_bars = area.height >= FEWEST_ROWS_FOR_BARS;
    erase();
    app->buttons.list.count = 0;
    if (area.height >= FEWEST_ROWS_FOR_HEADER)
        area.top = header_draw(app, area);
    area.top += strip_draw(app, app->views.items[app->views.count - 1 - view.type->is_overlay],
                           area.top, area);
    int bottom = area.height;
    if (has_bars) {
        draw_hints(app, view.type, pen_at(&app->theme, --bottom, area.width));
        bottom -= draw_command_output(app, pen_at(&app->theme, bottom - 1, area.width));
        bottom--;
    }
    area.height = bottom - area.top;
    view.type->draw(view.state, app, area);
    struct pen status = pen_at(&app->theme, bottom, area.width);
    if (!draw_message(app, bottom + has_bars, area.width) && has_bars && view.type->status)
        view.type->status(view.state, app, &status);
    terminal_show();
}
