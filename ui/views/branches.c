/* The Branches view: branches by their mispredictions, from branch records. Without those, it gives
 * each sample of branch-misses to the branch before it. */
#include "ui/bindings.h"
#include "ui/views/hotspot_table.h"
#include "ui/views/views.h"
#include "ui/widgets/function_cells.h"
#include "ui/widgets/row_list.h"
#include "ui/widgets/table.h"

struct branches {
    struct app *app;
    uint16_t ranked_before;
    uint32_t added_event; /* that goes with the view; or NO_ID */
    struct error lack;    /* why there are no records */
    struct query query;
    struct row_list list;
};

static int most_missed_first(const void *left, const void *right)
{
    const struct row *one = *(const struct row *const *)left;
    const struct row *other = *(const struct row *const *)right;
    int order = COMPARE(other->values.of[VALUE_MISPREDICTED], one->values.of[VALUE_MISPREDICTED]);
    order = order ? order : COMPARE(other->self[0].samples, one->self[0].samples);
    return order ? order : memcmp(&one->key, &other->key, sizeof one->key);
}

static uint32_t find_misses(const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->events.count; id++)
        if (profile->events.items[id].role == ROLE_BRANCH_MISSES &&
            !profile->events.items[id].dropped)
            return id;
    return NO_ID;
}

static bool is_estimate(const struct branches *view)
{
    return !view->list.result.has_branches &&
           view->app->session->profile.events.items[view->app->ranked_event].role ==
               ROLE_BRANCH_MISSES;
}

static void refresh_branches(void *state, struct app *app)
{
    struct branches *view = state;
    struct profile *profile = &app->session->profile;
    uint16_t first = profile_branch_event(profile, app->ranked_event);
    view->query = app->query;
    if (first)
        view->query = (struct query){app->query.selection,
                                     {{SORT_SYMBOL_FROM, SORT_SRCLINE_FROM, SORT_ADDR_FROM}, 3},
                                     {first},
                                     .event_count = 1};
    else
        view->query.grouping = (struct grouping){{SORT_BRANCH}, 1};
    view->query.children = CHILDREN_OFF;
    view->query.search = view->list.filter.text;
    view->query.trend_length = 0;
    view->query.finds_programs = false;
    result_free(&view->list.result);
    view->list.result = (struct result){0};
    if (first || is_estimate(view))
        query_run(profile, &view->query, &view->list.result);
    if (first)
        ARRAY_SORT(view->list.result.rows, most_missed_first);
    row_list_place_cursor(&view->list);
}

enum figure { FIGURE_SHARE, FIGURE_MISSED, FIGURE_RATE, FIGURE_TAKEN, FIGURE_CYCLES };

CELL_DRAWER(draw_figure)
{
    enum { FEWEST_FOR_RATE = 5 };
    const struct result *result = &((const struct branches *)context)->list.result;
    const struct row *own = result->rows.items[row];
    uint64_t missed = own->values.of[VALUE_MISPREDICTED];
    uint64_t taken = own->self[0].samples;
    struct amount cycles = {own->values.of[VALUE_TIMED_BRANCHES],
                            own->values.of[VALUE_BRANCH_CYCLES]};
    bool is_known = column->which == FIGURE_CYCLES ? cycles.samples > 0
                    : column->which == FIGURE_RATE
                        ? result->has_mispredictions && taken >= FEWEST_FOR_RATE
                        : result->has_mispredictions || column->which == FIGURE_TAKEN;
    if (!is_known)
        pen_cell(pen, STYLE_FAINT, column->width, ALIGN_RIGHT, "-");
    else if (column->which == FIGURE_SHARE || column->which == FIGURE_RATE)
        draw_percent(pen, column->width, missed,
                     column->which == FIGURE_RATE ? taken
                                                  : result->whole_values.of[VALUE_MISPREDICTED],
                     column->which == FIGURE_SHARE);
    else
        pen_cell(
            pen, STYLE_PLAIN, column->width, ALIGN_RIGHT,
            text_compact((double)(column->which == FIGURE_CYCLES  ? cycles.period / cycles.samples
                                  : column->which == FIGURE_TAKEN ? taken
                                                                  : missed))
                .text);
}

CELL_DRAWER(draw_place)
{
    const struct branches *view = context;
    struct profile *profile = &view->app->session->profile;
    struct row_sample sample = view->list.result.rows.items[row]->sample;
    if (column->which == SORT_SYMBOL_FROM)
        draw_function_name(pen, profile, sample.function, column->width, STYLE_PLAIN);
    else /* a branch without a line is known by its address */
        pen_cell(pen, STYLE_PLAIN, column->width, ALIGN_LEFT,
                 sample_caption(profile, sample,
                                sample.line > LINE_LOADING ? SORT_SRCLINE_FROM : SORT_ADDR_FROM)
                     .text);
}

static void draw_records(struct branches *view, struct app *app, struct area area)
{
    static const char *const titles[] = {"share", "missed", "rate", "taken", "cycles"};
    struct table table = {0};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_add_column(&table, draw_figure, titles[i], (struct column_size){6, 7, (int)i + 1, 1})
            ->which = i;
    for (int i = 0; i < 2; i++) {
        struct column *column = table_add_column(&table, draw_place, i ? "branch" : "function",
                                                 (struct column_size){18, i ? 32 : 48, i, 4});
        column->which = i ? SORT_SRCLINE_FROM : SORT_SYMBOL_FROM;
        column->alignment = ALIGN_LEFT;
    }
    table_fit(&table, area.width);
    table_draw(&table,
               (struct table_rows){view, view->list.result.rows.count, &view->list.scroller},
               &app->theme, &app->buttons, area);
}

static void draw_branches(void *state, struct app *app, struct area area)
{
    struct branches *view = state;
    struct pen pen = pen_at(&app->theme, area.top + 1, area.width);
    char text[sizeof view->lack.cause + 128];
    if (view->list.result.has_branches) {
        draw_records(view, app, area);
    } else if (is_estimate(view) && !session_can(app->session, CAN_READ_PROGRAMS)) {
        pen_text(&pen, STYLE_STRONG, " Without branch records, this needs the programs' code.");
    } else if (is_estimate(view)) {
        hotspot_table_draw(app, &view->query, &view->list.result, &view->list.scroller, area);
    } else {
        pen.x = 1;
        text_format(
            text, sizeof text, "Mispredictions need branch records or the event branch-misses: %s.",
            find_misses(&app->session->profile) == NO_ID ? view->lack.cause : "choose that event");
        pen_wrap(pen, STYLE_STRONG, MIN(area.height - 1, 4), text);
    }
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct branches *view = state;
    const struct result *result = &view->list.result;
    const struct row *row = row_list_current(&view->list);
    if (app->typing)
        field_draw(&view->list.filter, pen, "filter:");
    else if (is_estimate(view))
        pen_text(pen, STYLE_WARM,
                 " an estimate: with no branch records, a sample goes to the branch before it");
    else if (row && !result->has_mispredictions)
        pen_text(pen, STYLE_WARM,
                 " these branch records do not tell which branches were mispredicted");
    else if (row)
        pen_format(
            pen, STYLE_FAINT,
            " %s branches recorded, %.1f%% mispredicted; records hold only those taken",
            text_grouped(result->whole[0].samples).text,
            percent_of(result->whole_values.of[VALUE_MISPREDICTED], result->whole[0].samples));
}

static void describe_branches(void *state, struct app *app, struct view_contents *contents)
{
    (void)app;
    contents->query = ((const struct branches *)state)->query;
}

static KEY_ACTION(annotate_row)
{
    const struct row *row = row_list_current(&((const struct branches *)state)->list);
    if (row)
        annotate_open(app, row->sample.function, app->query.selection.zoom);
}

static KEY_ACTION(type_filter)
{
    app->typing = true;
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    app->stale |= app->typing;
    return row_list_key(&((struct branches *)state)->list, &app->typing, key);
}

static void destroy_branches(void *state)
{
    struct branches *view = state;
    struct app *app = view->app;
    if (view->added_event != NO_ID && !app->quitting &&
        profile_event_ids(&app->session->profile, NULL, 0) > 1)
        session_drop_event(app->session, (uint16_t)view->added_event);
    app->ranked_event = view->ranked_before;
    app->tab = &hotspots_view;
    result_free(&view->list.result);
    free(view);
}

static bool can_show_branches(const struct app *app)
{
    const struct session *session = app->session;
    return profile_branch_event(&session->profile, app->ranked_event) ||
           (find_misses(&session->profile) != NO_ID && session_can(session, CAN_READ_PROGRAMS)) ||
           (session_can(session, CAN_SAMPLE) && session->catalog.pmus.core_count);
}

static void open_branches(struct app *app)
{
    struct session *session = app->session;
    struct branches *view = memory_zeroed(1, sizeof *view);
    app_pop_to_hotspots(app);
    *view = (struct branches){app, app->ranked_event, NO_ID,
                              .lack.cause = "these samples have neither"};
    uint16_t id;
    bool has_records = profile_branch_event(&session->profile, app->ranked_event);
    bool adds = !has_records && session_can(session, CAN_SAMPLE);
    if (adds &&
        (session_add_branch_event(session, "cycles/name=cycles+branches/", &id, &view->lack) ||
         (find_misses(&session->profile) == NO_ID &&
          session_add_events(session, "branch-misses", &id, &view->lack))))
        view->added_event = id;
    app->tab = &branches_view;
    app_push(app, &branches_view, view);
    if (!profile_branch_event(&session->profile, app->ranked_event) &&
        find_misses(&session->profile) != NO_ID)
        app_rank_by(app, (uint16_t)find_misses(&session->profile));
}

static const struct binding bindings[] = {
    {"\na", 0, annotate_row, "Enter", "its source, with each jump", NULL},
    {"/", 0, type_filter, "/", "filter by name or line", NULL},
    {0},
};

static const struct hint hints[] = {
    {"\n", "source", CODE_ENTER}, {"/", "filter", '/'}, {"[ ]", "time", '['},
    {"o", "hotspots", 'o'},       {"w", "window", 'w'}, {"P", "save", 'P'},
    {"?", "help", '?'},           {"q", "quit", 'q'},   {0},
};

const struct view_type branches_view = {.name = "Branches",
                                        .key = 'J',
                                        .short_name = "Jumps",
                                        .summary = "mispredicted jumps",
                                        .can_work = can_show_branches,
                                        .open = open_branches,
                                        .refresh = refresh_branches,
                                        .draw = draw_branches,
                                        .status = draw_status,
                                        .describe = describe_branches,
                                        .destroy = destroy_branches,
                                        .input = take_input,
                                        .bindings = bindings,
                                        .hints = hints};
