/* The help: every key, from the table of bindings, and every note in full. */
#include "ui/views/views.h"

enum { COLUMN_WIDTH = 39, KEYS_WIDTH = 8 };

struct help {
    int scroll;
};

/* Lines flow down one column after another, and those outside the area are skipped. */
struct flow {
    const struct theme *theme;
    struct area area;
    int scroll, column_height;
    int column, line, deepest;
};

static bool next_line(struct flow *flow, struct pen *pen)
{
    int y = flow->line++ - flow->scroll;
    flow->deepest = MAX(flow->deepest, flow->line);
    *pen = pen_at(flow->theme, flow->area.top + y, flow->area.width);
    pen->x = 1 + flow->column * COLUMN_WIDTH;
    return y >= 0 && y < flow->area.height;
}

static int count_lines(size_t first, bool one_section)
{
    int lines = 0;
    for (size_t i = first; i < binding_count; i++) {
        if (one_section && i > first && bindings[i].section)
            break;
        lines += (bindings[i].section != NULL) + (bindings[i].keys != NULL);
    }
    return lines;
}

static void draw_bindings(struct flow *flow)
{
    int columns = MIN(MAX(flow->area.width / COLUMN_WIDTH, 1), 3);
    flow->column_height = (count_lines(0, false) + columns - 1) / columns;
    for (size_t i = 0; i < binding_count; i++) {
        const struct binding *binding = &bindings[i];
        struct pen pen;
        if (binding->section && flow->column + 1 < columns &&
            flow->line + count_lines(i, true) / 2 > flow->column_height) {
            flow->column++;
            flow->line = 0;
        }
        if (binding->section && next_line(flow, &pen))
            pen_cell(&pen, STYLE_HEADING, COLUMN_WIDTH - 4, ALIGN_LEFT, binding->section);
        if (binding->keys && next_line(flow, &pen)) {
            pen_cell(&pen, STYLE_KEY, KEYS_WIDTH, ALIGN_LEFT, binding->keys);
            pen_text(&pen, STYLE_PLAIN, binding->help);
        }
    }
    flow->column = 0;
    flow->line = flow->deepest + 1;
}

static void draw_paragraph(struct flow *flow, enum style style, const char *text)
{
    struct pen pen;
    int room = flow->area.height - (flow->line - flow->scroll);
    int height = wrapped_height(text, flow->area.width - 1);
    if (next_line(flow, &pen))
        pen_wrap(pen, style, room, text);
    flow->line += height - 1;
    flow->deepest = flow->line;
}

static void draw_help(void *state, struct app *app, struct area area)
{
    struct help *help = state;
    struct flow flow = {.theme = &app->theme, .area = area, .scroll = help->scroll};
    draw_bindings(&flow);
    draw_paragraph(&flow, STYLE_FAINT,
                   "\"cycles (50%)\" had a counter for half of the time, and is scaled.");
    ARRAY_EACH(note, app->session->notes.list)
        draw_paragraph(&flow, STYLE_WARM, note->text);
    for (size_t i = 0; app->view_notes && i < app->view_notes->list.count; i++)
        draw_paragraph(&flow, STYLE_WARM, app->view_notes->list.items[i].text);
    help->scroll = MIN(help->scroll, MAX(flow.deepest - area.height, 0));
}

static bool take_key(void *state, struct app *app, const struct key *key)
{
    struct help *help = state;
    if (key->action == ACTION_DOWN || key->action == ACTION_PAGE_DOWN)
        help->scroll++;
    else if (key->action == ACTION_UP || key->action == ACTION_PAGE_UP)
        help->scroll -= help->scroll > 0;
    else if (key->action == ACTION_REDRAW)
        return false;
    else
        app_pop(app);
    return true;
}

void help_open(struct app *app)
{
    static const struct hint hints[] = {{"Up Down", "scroll", ACTION_DOWN},
                                        {"Esc", "back", ACTION_BACK},
                                        {NULL, NULL, ACTION_NONE}};
    static const struct view_type type = {NULL, draw_help, NULL, take_key, free, hints, NULL};
    app_push(app, &type, memory_zeroed(1, sizeof(struct help)));
}
