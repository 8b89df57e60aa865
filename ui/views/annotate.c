/* A function's source or machine code, with each event's share of its samples on every line. */
#include <inttypes.h>

#include "base/text.h"
#include "query/annotation.h"
#include "ui/views/views.h"
#include "ui/widgets/function_cells.h"

enum { SHARE_WIDTH = 7, JUMPS_WIDTH = 6, LEAST_TEXT_WIDTH = 44, TAB_WIDTH = 8, SIDEWAYS_STEP = 16 };

struct annotate {
    struct annotation annotation;
    struct zoom zoom;
    struct code_rows code_rows;
    bool wants_code;
    bool moved; /* until then, the cursor follows the hottest row */

    size_t ranked, sideways;
    struct scroller scroller;
};

static bool shows_code(const struct annotate *view)
{
    return view->code_rows.list.count && (view->wants_code || !view->annotation.lines.count);
}

static size_t row_count(const struct annotate *view)
{
    return shows_code(view) ? view->code_rows.list.count : view->annotation.lines.count;
}

/* NULL for a heading. */
static const struct annotated *sums_at(const struct annotate *view, size_t row)
{
    if (!shows_code(view))
        return &view->annotation.lines.items[row];
    const struct code_row *code = &view->code_rows.list.items[row];
    return code->heading ? NULL : &view->annotation.instructions.items[code->instruction];
}

static uint64_t heat_of(const struct annotate *view, size_t row)
{
    const struct annotated *sums = sums_at(view, row);
    return sums ? sums->amounts[view->ranked].period : 0;
}

static bool is_hotter(const struct annotate *view, size_t row, size_t other)
{
    return heat_of(view, row) != heat_of(view, other) ? heat_of(view, row) > heat_of(view, other)
                                                      : row < other;
}

/* The hottest row below `bound` in the order of heat, or of all for SIZE_MAX. SIZE_MAX if none. */
static size_t hottest_after(const struct annotate *view, size_t bound)
{
    size_t found = SIZE_MAX;
    for (size_t row = 0; row < row_count(view); row++)
        if (heat_of(view, row) && (bound == SIZE_MAX || is_hotter(view, bound, row)) &&
            (found == SIZE_MAX || is_hotter(view, row, found)))
            found = row;
    return found;
}

static size_t coldest_before(const struct annotate *view, size_t bound)
{
    size_t found = SIZE_MAX;
    for (size_t row = 0; row < row_count(view); row++)
        if (heat_of(view, row) && is_hotter(view, row, bound) &&
            (found == SIZE_MAX || is_hotter(view, found, row)))
            found = row;
    return found;
}

static void jump_to(struct annotate *view, size_t row)
{
    if (row == SIZE_MAX)
        return;
    view->scroller.centres |= row < view->scroller.first + 2 ||
                              row + 2 >= view->scroller.first + (size_t)view->scroller.area.height;
    view->scroller.cursor = row;
}

static void refresh_annotate(void *state, struct app *app)
{
    struct annotate *view = state;
    struct query query = app->query;
    query.selection.zoom = view->zoom;
    annotation_update(&view->annotation, &app->session->profile, &query);
    annotation_list_code(&view->annotation, &app->session->profile, &view->code_rows);
    view->moved &= view->ranked == query.ranked;
    view->ranked = query.ranked;
    size_t hottest = hottest_after(view, SIZE_MAX);
    if (!view->moved)
        jump_to(view, hottest != SIZE_MAX || shows_code(view)
                          ? hottest
                          : view->annotation.first_line - (size_t)1);
}

static void draw_source_text(const struct annotate *view, struct pen *pen, enum style style,
                             const char *line)
{
    char text[1024];
    size_t length = 0;
    for (; *line && length + TAB_WIDTH < sizeof text; line++) {
        do
            text[length++] = *line == '\t' ? ' ' : *line;
        while (*line == '\t' && length % TAB_WIDTH);
    }
    text[length] = '\0';
    size_t start = MIN(view->sideways, length);
    while ((text[start] & 0xc0) == 0x80)
        start++;
    pen_text(pen, style, text + start);
}

static void draw_code_row(const struct annotate *view, const struct names *names,
                          const struct code_row *row, struct pen *pen, enum style style)
{
    const struct annotation *annotation = &view->annotation;
    const struct instruction *instruction = &annotation->code.instructions.items[row->instruction];
    if (!row->heading) {
        pen_format(pen, STYLE_FAINT, "%6" PRIx64 "  ", instruction->address);
        draw_source_text(view, pen, style, instruction->text);
        if (instruction->target)
            pen_format(pen, STYLE_ACCENT, " %s",
                       instruction->target > instruction->address ? pen->theme->glyphs->down
                                                                  : pen->theme->glyphs->up);
        return;
    }
    pen_format(pen, STYLE_ACCENT, "%s:%u ",
               text_base_name(pool_string(&names->strings, row->line.key.file)),
               row->line.key.number);
    draw_source_text(view, pen, STYLE_FAINT, annotation_heading_text(annotation, row));
}

/* The ranked event's comes first. */
static size_t column_at(const struct query *query, size_t place)
{
    return !place ? query->ranked : place - (place <= query->ranked);
}

static void draw_jumps(const struct annotate *view, const struct annotated *sums, struct pen *pen)
{
    bool is_taken = sums && sums->taken;
    pen_cell(pen, STYLE_PLAIN, JUMPS_WIDTH, ALIGN_RIGHT,
             is_taken ? text_compact((double)sums->taken).text : "");
    if (is_taken && view->annotation.tells_mispredictions)
        draw_percent(pen, JUMPS_WIDTH, sums->missed, sums->taken, true);
    else
        pen_cell(pen, STYLE_FAINT, JUMPS_WIDTH, ALIGN_RIGHT, is_taken ? "-" : "");
}

static void draw_row(const struct annotate *view, struct app *app, size_t columns, size_t row)
{
    struct names *names = app->session->profile.names;
    const struct annotated *sums = sums_at(view, row);
    struct pen pen = scroller_pen(&view->scroller, &app->theme, row);
    double percent =
        percent_of(heat_of(view, row), view->annotation.whole.amounts[view->ranked].period);
    enum style style = percent >= 5 ? STYLE_STRONG : STYLE_PLAIN;
    for (size_t place = 0; place < columns; place++) {
        size_t column = column_at(&app->query, place);
        if (sums && sums->amounts[column].period)
            draw_percent(&pen, SHARE_WIDTH, sums->amounts[column].period,
                         view->annotation.whole.amounts[column].period, !place);
        else
            pen.x += SHARE_WIDTH + 1;
    }
    if (view->annotation.whole.taken)
        draw_jumps(view, sums, &pen);
    if (shows_code(view)) {
        draw_code_row(view, names, &view->code_rows.list.items[row], &pen, style);
        return;
    }
    pen_format(&pen, STYLE_FAINT, "%5zu ", row + 1);
    draw_source_text(view, &pen, style, view->annotation.source.lines.items[row]);
    if (sums && sums->inlined && pen.x + 8 < pen.end)
        pen_format(&pen, STYLE_ACCENT, "  %s %s", pen.theme->glyphs->inside,
                   names_symbol(names, sums->inlined - 1));
}

static void draw_titles(const struct annotate *view, struct app *app, size_t columns,
                        struct pen pen)
{
    struct profile *profile = &app->session->profile;
    pen_fill(&pen, STYLE_HEADING, pen.end);
    pen.x = 1;
    for (size_t place = 0; place < columns; place++) {
        size_t column = column_at(&app->query, place);
        char name[EVENT_NAME_SIZE];
        int x = pen.x;
        short_event_name(profile->events.items[app->query.events[column]].name, SHARE_WIDTH, name,
                         sizeof name);
        pen_cell(&pen, STYLE_HEADING, SHARE_WIDTH, ALIGN_RIGHT, name);
        app_add_button(app, &pen, x, (struct key){.code = '1' + (int)column});
    }
    if (view->annotation.whole.taken)
        pen_text(&pen, STYLE_HEADING, " taken missed ");
    pen_format(&pen, STYLE_HEADING, " %s, in %s",
               names_symbol(profile->names, view->annotation.function),
               shows_code(view) || !view->annotation.lines.count
                   ? names_object(profile->names, view->annotation.function)
                   : view->annotation.source.path);
}

static struct area draw_problem(const struct app *app, const struct error *problem,
                                struct area area)
{
    char text[sizeof *problem];
    struct pen pen = pen_at(&app->theme, area.top, area.width);
    text_format(text, sizeof text, "%s%s%s", problem->cause, problem->fix[0] ? ": " : "",
                problem->fix);
    pen.x = 1;
    int taken = pen_wrap(pen, STYLE_WARM, MIN(area.height / 4, 3), text);
    return (struct area){area.top + taken, area.height - taken, area.width};
}

static void draw_annotate(void *state, struct app *app, struct area area)
{
    static const struct error newer = {
        .cause = "the source is newer than the program, so the lines may have moved"};
    static const struct error loading = {.cause = "Reading the source..."};
    struct annotate *view = state;
    const struct annotation *annotation = &view->annotation;
    size_t columns = MIN((size_t)MAX((area.width - LEAST_TEXT_WIDTH) / (SHARE_WIDTH + 1), 1),
                         app->query.event_count);
    struct error lack;
    bool has_programs = session_require(app->session, CAN_READ_PROGRAMS, &lack);
    if (!annotation->lines.count)
        area = draw_problem(app, annotation->is_loading ? &loading : &annotation->source_problem,
                            area);
    if (!view->code_rows.list.count && !annotation->code_job &&
        (view->wants_code || !annotation->lines.count))
        area = draw_problem(app, has_programs ? &annotation->code_problem : &lack, area);
    if (annotation_source_is_newer(annotation))
        area = draw_problem(app, &newer, area);
    if (area.height > 1) {
        draw_titles(view, app, columns, pen_at(&app->theme, area.top++, area.width));
        area.height--;
    }
    if (annotation->is_loading && (!annotation->file || annotation->source_job))
        return; /* or the disassembly would flash by */

    size_t end = scroller_fit(&view->scroller, area, row_count(view));
    for (size_t row = view->scroller.first; row < end; row++)
        draw_row(view, app, columns, row);
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct annotate *view = state;
    struct amount whole = view->annotation.whole.amounts[view->ranked];
    double lineless = percent_of(view->annotation.lineless_period, whole.period);
    pen_format(pen, STYLE_FAINT, " shares of this function's %s samples of %s",
               text_grouped(whole.samples).text,
               app->session->profile.events.items[app->ranked_event].name);
    if (app->session->profile.events.items[app->ranked_event].skids && view->code_rows.list.count &&
        !app->session->profile.names->functions.items[view->annotation.function].inlined)
        pen_text(pen, STYLE_FAINT, ", skid corrected");
    if (!shows_code(view) && view->annotation.lines.count && !view->annotation.is_loading &&
        lineless >= 1)
        pen_format(pen, STYLE_WARM, "; %.0f%% have no line in this file", lineless);
}

/* To the hottest instruction of the line, or the line of the instruction. */
static void toggle_code(struct annotate *view)
{
    bool was_code = shows_code(view);
    size_t cursor = view->scroller.cursor;
    size_t row = SIZE_MAX;
    view->wants_code = !view->wants_code;
    if (was_code == shows_code(view))
        return;
    for (size_t i = 0; view->moved && i < view->code_rows.list.count; i++) {
        const struct source_line *line = &view->code_rows.list.items[i].line;
        if (line->key.file + 1 != view->annotation.file || !line->key.number)
            continue;
        if (was_code && i == cursor)
            row = line->key.number - 1;
        else if (!was_code && line->key.number == cursor + 1 &&
                 (row == SIZE_MAX || is_hotter(view, i, row)))
            row = i;
    }
    view->scroller.cursor = view->sideways = 0;
    jump_to(view, row == SIZE_MAX ? hottest_after(view, SIZE_MAX) : row);
    view->scroller.centres = true;
}

/* Along a jump, or into the function that was inlined at a line. */
static KEY_ACTION(follow)
{
    struct annotate *view = state;
    const struct instruction *instructions = view->annotation.code.instructions.items;
    size_t cursor = view->scroller.cursor;
    view->moved = true;
    if (cursor >= row_count(view))
        return;
    if (shows_code(view)) {
        uint64_t target = instructions[view->code_rows.list.items[cursor].instruction].target;
        for (size_t row = 0; target && row < view->code_rows.list.count; row++)
            if (instructions[view->code_rows.list.items[row].instruction].address == target)
                jump_to(view, row);
    } else if (view->annotation.lines.items[cursor].inlined) {
        annotate_open(app, view->annotation.lines.items[cursor].inlined - 1, view->zoom);
    } else if (app_require(app, CAN_READ_PROGRAMS)) {
        toggle_code(view);
    }
}

static KEY_ACTION(switch_text)
{
    if (app_require(app, CAN_READ_PROGRAMS))
        toggle_code(state);
}

static KEY_ACTION(go_to_hot_row)
{
    struct annotate *view = state;
    if (!row_count(view))
        return;
    size_t cursor = MIN(view->scroller.cursor, row_count(view) - 1);
    size_t next = key->code == 'n' ? hottest_after(view, cursor) : coldest_before(view, cursor);
    jump_to(view, next == SIZE_MAX && key->code == 'n' ? hottest_after(view, SIZE_MAX) : next);
    view->moved = true;
}

static KEY_ACTION(name_function)
{
    whole_name_open(app, ((const struct annotate *)state)->annotation.function);
}

static KEY_ACTION(show_data)
{
    const struct annotate *view = state;
    struct zoom zoom = zoom_of_tasks(&view->zoom);
    if (app->session->names.functions.items[view->annotation.function].inlined) {
        data_view.open(app);
        return;
    }
    zoom_set(&zoom, SORT_SYMBOL, view->annotation.function);
    data_open_in(app, zoom, view->annotation.function);
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct annotate *view = state;
    (void)app;
    if (key_move(key) == CODE_RIGHT)
        view->sideways += SIDEWAYS_STEP;
    else if (key_move(key) == CODE_LEFT)
        view->sideways -= MIN(view->sideways, SIDEWAYS_STEP);
    else if (!scroller_key(&view->scroller, key, row_count(view)))
        return false;
    view->moved = true;
    return true;
}

static void describe_row(const struct annotate *view, size_t row, struct plain_table *table)
{
    const struct instruction *instruction =
        shows_code(view)
            ? &view->annotation.code.instructions.items[view->code_rows.list.items[row].instruction]
            : NULL;
    char place[32];
    text_format(place, sizeof place, instruction ? "0x%" PRIx64 : "%" PRIu64,
                instruction ? instruction->address : row + 1);
    plain_table_add_text(table, place);
    plain_table_add_text(table, instruction ? instruction->text
                                            : view->annotation.source.lines.items[row]);
}

/* The lines or the instructions; or, for a format of stacks, those that end in the function. */
static void describe_annotate(void *state, struct app *app, struct view_contents *contents)
{
    const struct annotate *view = state;
    struct profile *profile = &app->session->profile;
    struct plain_table *table = &contents->table;
    contents->query.search = NULL;
    contents->query.selection.zoom = zoom_of_tasks(&view->zoom);
    zoom_set(&contents->query.selection.zoom, SORT_SYMBOL, view->annotation.function);
    text_format(table->title, sizeof table->title, "%s: percent of the samples of %s",
                app->session->target.label,
                names_symbol(profile->names, view->annotation.function));
    for (size_t place = 0; place < app->query.event_count; place++)
        plain_table_add_column(
            table, profile->events.items[app->query.events[column_at(&app->query, place)]].name);
    plain_table_add_column(table, shows_code(view) ? "address" : "line");
    plain_table_add_column(table, "text");
    for (size_t row = 0; row < row_count(view); row++) {
        const struct annotated *sums = sums_at(view, row);
        for (size_t place = 0; sums && place < app->query.event_count; place++) {
            size_t column = column_at(&app->query, place);
            plain_table_add_number(table,
                                   percent_of(sums->amounts[column].period,
                                              view->annotation.whole.amounts[column].period));
        }
        if (sums)
            describe_row(view, row, table);
    }
}

static void highlight_annotate(void *state, struct app *app, struct series_request *request)
{
    uint32_t function = ((const struct annotate *)state)->annotation.function;
    if (app->session->names.functions.items[function].inlined)
        request->part_function = function + 1;
    else
        zoom_set(&request->part, SORT_SYMBOL, function);
}

static void destroy_annotate(void *state)
{
    struct annotate *view = state;
    annotation_free(&view->annotation);
    ARRAY_FREE(view->code_rows.list);
    free(view);
}

static const struct binding bindings[] = {
    {"a", 0, switch_text, "a", "source or machine code", NULL},
    {"nN", 0, go_to_hot_row, "n N", "next, previous hot line", NULL},
    {"\n", 0, follow, "Enter", "follow a jump or an inlining", NULL},
    {"", 0, NULL, "< >", "scroll sideways", NULL},
    {"D", 0, show_data, "D", "the data that it touches", NULL},
    {"x", 0, name_function, "x", "the whole name", NULL},
    {0},
};

static const struct hint hints[] = {
    {"a", "source or code", 'a'}, {"n", "next hot line", 'n'},
    {"1-9", "event", '\t'},       {"\n", "follow", CODE_ENTER},
    {"w", "window", 'w'},         {"f", "freeze", 'f'},
    {"Esc", "back", CODE_ESCAPE}, {"?", "help", '?'},
    {"q", "quit", 'q'},           {0},
};

static const struct view_type annotate_view = {.name = "Annotate",
                                               .refresh = refresh_annotate,
                                               .draw = draw_annotate,
                                               .status = draw_status,
                                               .highlight = highlight_annotate,
                                               .describe = describe_annotate,
                                               .destroy = destroy_annotate,
                                               .input = take_input,
                                               .bindings = bindings,
                                               .hints = hints};

void annotate_open(struct app *app, uint32_t function, struct zoom zoom)
{
    if (app_awaits_name(app, function))
        return;
    struct annotate *view = memory_zeroed(1, sizeof *view);
    view->annotation.function = function;
    view->zoom = zoom;
    names_pin(&app->session->names, PIN_FUNCTION, function);
    app_push(app, &annotate_view, view);
}
