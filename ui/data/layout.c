/* One type's fields in their places, with holes and cache lines, and each event's share. */
#include "query/data/field_table.h"
#include "ui/views/views.h"
#include "ui/widgets/function_cells.h"
#include "ui/widgets/table.h"

struct layout_view {
    struct zoom zoom;
    uint32_t type;
    size_t ranked;
    struct field_table table;
    struct scroller scroller;
    bool moved; /* until then, the cursor follows the hottest field */
};

static const struct field_row *row_at(const struct layout_view *view, size_t row)
{
    return row < view->table.rows.count ? &view->table.rows.items[row] : NULL;
}

static void refresh_layout(void *state, struct app *app)
{
    struct layout_view *view = state;
    struct query query = app->query;
    query.selection.zoom = view->zoom;
    view->ranked = query.ranked;
    field_table_free(&view->table);
    field_table_build(&app->session->profile, &query, view->type, &view->table);
    for (size_t i = 0; !view->moved && view->table.fields.rows.count && i < view->table.rows.count;
         i++)
        if (row_at(view, i)->sampled == view->table.fields.rows.items[0])
            view->scroller.cursor = i;
}

CELL_DRAWER(draw_share)
{
    const struct layout_view *view = context;
    const struct row *sampled = row_at(view, row)->sampled;
    if (sampled && sampled->self[column->which].period)
        draw_percent(pen, column->width, sampled->self[column->which].period,
                     view->table.fields.whole[column->which].period, column->which == view->ranked);
    else
        pen_cell(pen, STYLE_PLAIN, column->width, ALIGN_RIGHT, "");
}

/* The first field that begins in a line has its number, as if the record began one. */
CELL_DRAWER(draw_line)
{
    const struct field_row *own = row_at(context, row);
    uint64_t line = own->offset / CACHE_LINE_BYTES;
    struct pen rule = *pen;
    if (!row || own[-1].offset / CACHE_LINE_BYTES != line) {
        pen_format(&rule, STYLE_ACCENT, "%ju ", (uintmax_t)line);
        pen_glyph(&rule, STYLE_ACCENT, pen->theme->glyphs->line,
                  MAX(pen->x + column->width - rule.x, 0));
    }
    pen->x = MIN(pen->x + column->width + 1, pen->end);
}

enum text { TEXT_OFFSET, TEXT_SIZE, TEXT_PATH, TEXT_TYPE };

static void text_of(const struct field_row *row, size_t which, char *text, size_t size)
{
    if (which == TEXT_OFFSET || (which == TEXT_SIZE && row->size))
        text_format(text, size, "%ju", (uintmax_t)(which == TEXT_OFFSET ? row->offset : row->size));
    else if (which == TEXT_PATH)
        text_format(text, size, "%s%s%s", *row->type || row->is_hole || !row->offset ? "" : "  ",
                    row->is_hole ? "(hole)" : row->path,
                    row->sampled && row->sampled->has_guess ? GUESS_MARK : "");
    else
        text_copy(text, size, which == TEXT_TYPE ? row->type : "");
}

CELL_DRAWER(draw_text)
{
    const struct field_row *own = row_at(context, row);
    char text[512];
    text_of(own, column->which, text, sizeof text);
    pen_cell(pen,
             own->is_hole                                  ? STYLE_WARM
             : !own->sampled || column->which == TEXT_TYPE ? STYLE_FAINT
             : column->which == TEXT_PATH                  ? STYLE_STRONG
                                                           : STYLE_PLAIN,
             column->width, column->alignment, text);
}

static const struct {
    const char *title;
    struct column_size size;
} texts[] = {{"offset", {6, 6, 1, 0}},
             {"size", {5, 6, 2, 0}},
             {"field", {16, 40, 0, 3}},
             {"type", {12, 60, 3, 3}}};

static void draw_layout(void *state, struct app *app, struct area area)
{
    struct layout_view *view = state;
    struct table table = {0};
    char conclusion[512];
    struct pen pen = pen_at(&app->theme, area.top++, area.width);
    pen_format(&pen, STYLE_KEY, " %s", pool_string(&app->session->names.strings, view->type));
    if (view->table.layout)
        pen_format(&pen, STYLE_FAINT, "  %s bytes", text_grouped(view->table.layout->size).text);
    area.height--;
    if (area.height > 7 &&
        field_table_conclude(&view->table, view->ranked, conclusion, sizeof conclusion)) {
        area.height -= 2;
        pen = pen_at(&app->theme, area.top + area.height, area.width);
        pen.x = 1;
        pen_wrap(pen, STYLE_WARM, 2, conclusion);
    }
    for (size_t i = 0; i < app->query.event_count; i++) {
        struct column *column = table_add_column(
            &table, draw_share, "", (struct column_size){7, 7, i == view->ranked ? 1 : 4, 0});
        column->which = i;
        column->click.code = '1' + (int)i;
        short_event_name(app->session->profile.events.items[app->query.events[i]].name, 7,
                         column->title, sizeof column->title);
    }
    table_add_text(&table, draw_line, 0, "line", (struct column_size){5, 5, 2, 0});
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct column *column = table_add_column(&table, draw_text, texts[i].title, texts[i].size);
        column->which = i;
        column->alignment = i < TEXT_PATH ? ALIGN_RIGHT : ALIGN_LEFT;
    }
    table_fit(&table, area.width);
    table_draw(&table, (struct table_rows){view, view->table.rows.count, &view->scroller},
               &app->theme, &app->buttons, area);
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct layout_view *view = state;
    pen_format(pen, STYLE_FAINT, " shares of this type's %s samples of %s",
               text_grouped(view->table.fields.whole[view->ranked].samples).text,
               app->session->profile.events.items[app->ranked_event].name);
}

static void describe_layout(void *state, struct app *app, struct view_contents *contents)
{
    const struct layout_view *view = state;
    struct plain_table *table = &contents->table;
    contents->query.search = NULL;
    contents->query.selection.zoom = view->zoom;
    zoom_set(&contents->query.selection.zoom, SORT_TYPE, view->type);
    text_format(table->title, sizeof table->title, "%s: percent of the samples of %s",
                app->session->target.label, pool_string(&app->session->names.strings, view->type));
    for (size_t i = 0; i < app->query.event_count; i++)
        plain_table_add_column(table,
                               app->session->profile.events.items[app->query.events[i]].name);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        plain_table_add_column(table, texts[i].title);
    ARRAY_EACH(row, view->table.rows) {
        for (size_t i = 0; i < app->query.event_count; i++)
            plain_table_add_number(table,
                                   percent_of(row->sampled ? row->sampled->self[i].period : 0,
                                              view->table.fields.whole[i].period));
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            char text[512];
            text_of(row, i, text, sizeof text);
            plain_table_add_text(table, text_trim(text));
        }
    }
}

static KEY_ACTION(open_field)
{
    const struct layout_view *view = state;
    const struct field_row *row = row_at(view, view->scroller.cursor);
    struct zoom zoom = view->zoom;
    if (!row || !row->sampled) {
        app_say(app, "no sample touches it");
        return;
    }
    zoom_narrow(&zoom, &app->session->profile, row->sampled->sample, SORT_TYPEOFF);
    users_open(app, zoom,
               sample_caption(&app->session->profile, row->sampled->sample, SORT_TYPEOFF).text);
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct layout_view *view = state;
    bool moves = scroller_key(&view->scroller, key, view->table.rows.count);
    (void)app;
    view->moved |= moves;
    return moves;
}

static void destroy_layout(void *state)
{
    field_table_free(&((struct layout_view *)state)->table);
    free(state);
}

static const struct binding bindings[] = {
    {"\n", 0, open_field, "Enter", "the code that touches the field", NULL},
    {0},
};

static const struct hint hints[] = {
    {"\n", "code", CODE_ENTER},   {"1-9", "event", '\t'}, {"w", "window", 'w'}, {"P", "save", 'P'},
    {"Esc", "back", CODE_ESCAPE}, {"?", "help", '?'},     {"q", "quit", 'q'},   {0},
};

static const struct view_type layout_type = {.name = "Layout",
                                             .hides_strip = true,
                                             .refresh = refresh_layout,
                                             .draw = draw_layout,
                                             .status = draw_status,
                                             .describe = describe_layout,
                                             .destroy = destroy_layout,
                                             .input = take_input,
                                             .bindings = bindings,
                                             .hints = hints};

void layout_open(struct app *app, struct zoom zoom, uint32_t type)
{
    struct layout_view *view = memory_zeroed(1, sizeof *view);
    view->zoom = zoom;
    view->type = type;
    app_push(app, &layout_type, view);
}
