/* The help: every note in full, and the keys of the view below and of every view, from their tables
 * of bindings. */
#include "base/text.h"
#include "ui/bindings.h"
#include "ui/views/views.h"

enum { COLUMN_WIDTH = 39, KEYS_WIDTH = 8 };

struct help {
    int scroll;
    ARRAY(struct binding) lines;
    char tab_keys[16][2];
};

/* Lines flow down one column after another, and those outside the area are skipped. */
struct help_flow {
    const struct theme *theme;
    struct area area;
    int scroll, column_height;
    int column, line, deepest;
};

static bool next_line(struct help_flow *flow, struct pen *pen)
{
    int y = flow->line++ - flow->scroll;
    flow->deepest = MAX(flow->deepest, flow->line);
    *pen = pen_at(flow->theme, flow->area.top + y, flow->area.width);
    pen->x = 1 + flow->column * COLUMN_WIDTH;
    return y >= 0 && y < flow->area.height;
}

static int count_lines(const struct help *help, size_t first, bool one_section)
{
    const struct binding *bindings = help->lines.items;
    int lines = 0;
    for (size_t i = first; i < help->lines.count; i++) {
        if (one_section && i > first && bindings[i].section)
            break;
        lines += (bindings[i].section != NULL) + (bindings[i].keys != NULL);
    }
    return lines;
}

static void draw_bindings(const struct help *help, struct help_flow *flow)
{
    int columns = MIN(MAX(flow->area.width / COLUMN_WIDTH, 1), 3);
    int top = flow->line;
    flow->column_height = top + (count_lines(help, 0, false) + columns - 1) / columns;
    for (size_t i = 0; i < help->lines.count; i++) {
        const struct binding *binding = &help->lines.items[i];
        struct pen pen;
        if (binding->section && flow->column + 1 < columns &&
            flow->line + count_lines(help, i, true) / 2 > flow->column_height) {
            flow->column++;
            flow->line = top;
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

static void draw_paragraph(struct help_flow *flow, enum style style, const char *text)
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
    struct help_flow flow = {.theme = &app->theme, .area = area, .scroll = help->scroll};
    ARRAY_EACH(note, app->session->notes.list)
        draw_paragraph(&flow, STYLE_WARM, note->text);
    for (size_t i = 0; app->view_notes && i < app->view_notes->list.count; i++)
        draw_paragraph(&flow, STYLE_WARM, app->view_notes->list.items[i].text);
    draw_bindings(help, &flow);
    draw_paragraph(&flow, STYLE_FAINT,
                   "\"cycles (50%)\" had a counter for half of the time, and is scaled.");
    help->scroll = MIN(help->scroll, MAX(flow.deepest - area.height, 0));
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct help *help = state;
    int move = key_move(key);
    if (move == CODE_DOWN || move == CODE_PAGE_DOWN)
        help->scroll++;
    else if (move == CODE_UP || move == CODE_PAGE_UP)
        help->scroll -= help->scroll > 0;
    else if (key->code == CONTROL('L'))
        return false;
    else
        app_pop(app);
    return true;
}

static void destroy_help(void *state)
{
    struct help *help = state;
    ARRAY_FREE(help->lines);
    free(help);
}

static const struct hint hints[] = {
    {"Up Down", "scroll", CODE_DOWN},
    {"Esc", "back", CODE_ESCAPE},
    {0},
};

static const struct view_type help_view = {.hides_strip = true,
                                           .draw = draw_help,
                                           .destroy = destroy_help,
                                           .input = take_input,
                                           .hints = hints};

static bool is_listed(const struct help *help, const struct binding *binding)
{
    ARRAY_EACH(line, help->lines) {
        if (text_equal(line->keys, binding->keys))
            return true;
    }
    return false;
}

/* But for the keys that the view has given another meaning. */
static void add_lines(struct help *help, const struct app *app, const struct binding *table,
                      const char *section)
{
    for (const struct binding *binding = table; binding && binding->characters; binding++) {
        section = binding->section ? binding->section : section;
        if (!binding->keys || is_listed(help, binding) || !bindings_offer(app, binding))
            continue;
        ARRAY_PUSH(help->lines, *binding);
        ARRAY_LAST(help->lines).section = section;
        section = NULL;
    }
}

KEY_ACTION(help_open)
{
    struct help *help = memory_zeroed(1, sizeof *help);
    const struct view_type *below = ARRAY_LAST(app->views).type;
    add_lines(help, app, below->bindings, below->name);
    for (size_t i = 0; main_views[i] && i < COUNT_OF(help->tab_keys); i++) {
        help->tab_keys[i][0] = main_views[i]->key;
        ARRAY_PUSH(help->lines, (struct binding){.keys = help->tab_keys[i],
                                                 .help = main_views[i]->name,
                                                 .section = i ? NULL : "Views"});
    }
    add_lines(help, app, app_bindings, NULL);
    app_push(app, &help_view, help);
}
