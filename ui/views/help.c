/* The help: the views, every note in full, and the keys of the view below and of every view, from
 * their tables of bindings. */
#include "base/text.h"
#include "ui/bindings.h"
#include "ui/views/views.h"

enum { COLUMN_WIDTH = 39, WIDEST_COLUMN = 44, KEYS_WIDTH = 8 };

struct help {
    int scroll;
    int page, length; /* in lines, as it was last drawn */
    ARRAY(struct binding) lines;
};

/* Lines flow down one column after another, and those outside the area are skipped. */
struct help_flow {
    const struct theme *theme;
    struct area area;
    int scroll, column_height;
    int column, line, deepest;
};

static int count_columns(const struct help_flow *flow)
{
    return MIN(MAX(flow->area.width / (COLUMN_WIDTH + 1), 1), 4);
}

static int column_width(const struct help_flow *flow)
{
    return MIN((flow->area.width - 1) / count_columns(flow), WIDEST_COLUMN);
}

static bool next_line(struct help_flow *flow, struct pen *pen)
{
    int y = flow->line++ - flow->scroll;
    flow->deepest = MAX(flow->deepest, flow->line);
    *pen = pen_at(flow->theme, flow->area.top + y, flow->area.width);
    pen->x = 1 + flow->column * column_width(flow);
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

static void end_block(struct help_flow *flow)
{
    flow->column = 0;
    flow->line = flow->deepest + 1;
}

static void draw_views(const struct app *app, struct help_flow *flow)
{
    enum { NAME_WIDTH = 9 };
    struct pen pen;
    int count = 0;
    for (const struct view_type *const *view = main_views; *view; view++)
        count += view_is_offered(app, *view);
    if (next_line(flow, &pen))
        pen_cell(&pen, STYLE_HEADING, count_columns(flow) * column_width(flow) - 4, ALIGN_LEFT,
                 "Views");
    int top = flow->line;
    for (const struct view_type *const *view = main_views; *view; view++) {
        if (!view_is_offered(app, *view))
            continue;
        if ((flow->line - top) * count_columns(flow) >= count) {
            flow->column++;
            flow->line = top;
        }
        if (!next_line(flow, &pen))
            continue;
        pen_format(&pen, STYLE_KEY, "%c ", (*view)->key);
        pen_cell(&pen, STYLE_STRONG, NAME_WIDTH, ALIGN_LEFT, (*view)->name);
        pen_text(&pen, STYLE_PLAIN, (*view)->summary ? (*view)->summary : "");
    }
    end_block(flow);
}

static void draw_bindings(const struct help *help, struct help_flow *flow)
{
    int columns = count_columns(flow);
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
            pen_cell(&pen, STYLE_HEADING, column_width(flow) - 4, ALIGN_LEFT, binding->section);
        if (binding->keys && next_line(flow, &pen)) {
            pen_cell(&pen, STYLE_KEY, KEYS_WIDTH, ALIGN_LEFT, binding->keys);
            pen_text(&pen, STYLE_PLAIN, binding->help);
        }
    }
    end_block(flow);
}

static void draw_paragraph(struct help_flow *flow, enum style style, const char *text)
{
    for (struct pen pen; *text; text += *text == ' ') {
        size_t length = first_line_length(text, flow->area.width - 1);
        if (next_line(flow, &pen))
            pen_format(&pen, style, "%.*s", (int)length, text);
        text += length;
    }
}

static void draw_notes(const struct app *app, struct help_flow *flow)
{
    CLEANUP(notes_free) struct notes all = {0};
    if (app->view_notes)
        notes_add_new(&all, app->view_notes);
    notes_add_new(&all, &app->session->notes);
    ARRAY_EACH(note, all.list)
        draw_paragraph(flow, STYLE_WARM, note->text);
    end_block(flow);
}

static void draw_help(void *state, struct app *app, struct area area)
{
    struct help *help = state;
    help->page = MAX(area.height, 1);
    help->scroll = MAX(MIN(help->scroll, help->length - help->page), 0);
    struct help_flow flow = {.theme = &app->theme, .area = area, .scroll = help->scroll};
    draw_views(app, &flow);
    draw_notes(app, &flow);
    draw_bindings(help, &flow);
    draw_paragraph(&flow, STYLE_FAINT,
                   "\"cycles (50%)\" had a counter for half of the time, and is scaled.");
    help->length = flow.deepest;
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct help *help = state;
    int end = MIN(help->scroll + help->page, help->length);
    (void)app;
    if (help->length > help->page)
        pen_format(pen, STYLE_FAINT, " lines %d-%d of %d%s", help->scroll + 1, end, help->length,
                   end == help->length ? " (end)" : "");
}

/* Any other key closes it, and that of a view opens this one too. */
static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct help *help = state;
    int move = key->code == 'b' ? CODE_PAGE_UP : key->code == 'g' ? CODE_HOME : key_move(key);
    int lines = move == CODE_DOWN || move == CODE_ENTER ? 1
                : move == CODE_UP                       ? -1
                : move == CODE_PAGE_DOWN                ? help->page
                : move == CODE_PAGE_UP                  ? -help->page
                : move == CODE_END                      ? help->length
                : move == CODE_HOME                     ? -help->length
                                                        : 0;
    if (key->code == CONTROL('L') || key->code == CODE_RELEASE)
        return false;
    if (lines) {
        help->scroll = MAX(MIN(help->scroll + lines, help->length - help->page), 0);
        return true;
    }
    app_pop(app);
    for (const struct view_type *const *view = main_views; *view; view++)
        if (key->code == (*view)->key && *view != app->tab)
            (*view)->open(app);
    return true;
}

static void destroy_help(void *state)
{
    struct help *help = state;
    ARRAY_FREE(help->lines);
    free(help);
}

static const struct hint hints[] = {
    {"Space", "next page", CODE_PAGE_DOWN},
    {"b", "previous", CODE_PAGE_UP},
    {"Up Down", "scroll", CODE_DOWN},
    {"Esc", "back", CODE_ESCAPE},
    {0},
};

static const struct view_type help_view = {.hides_strip = true,
                                           .is_help = true,
                                           .draw = draw_help,
                                           .status = draw_status,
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
        if (!binding->keys || is_listed(help, binding) || !bindings_offer(app, binding) ||
            (binding->characters[0] == 'u' && !bindings_offer_key(app, 'u')))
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
    help->page = help->length = 1;
    add_lines(help, app, below->bindings, below->name);
    add_lines(help, app, app_bindings, NULL);
    app_push(app, &help_view, help);
}
