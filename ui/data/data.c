/* The Data view: which types, fields or variables the samples touch. It also lists the code that
 * touches one of them. */
#include "query/data/field_table.h"
#include "ui/bindings.h"
#include "ui/views/hotspot_table.h"
#include "ui/views/views.h"
#include "ui/widgets/row_list.h"

enum mode { BY_TYPE, BY_FIELD, BY_ADDRESS, BY_LEVEL, MODE_COUNT, BY_CODE = MODE_COUNT };

static const struct {
    const char *name;
    struct grouping grouping;
} modes[] = {
    [BY_TYPE] = {"types", {{SORT_TYPE}, 1}},
    [BY_FIELD] = {"fields", {{SORT_TYPEOFF}, 1}},
    [BY_ADDRESS] = {"variables", {{SORT_DSO_DADDR, SORT_DATA}, 2}},
    [BY_LEVEL] = {"levels", {{SORT_MEM, SORT_DATA}, 2}},
    [BY_CODE] = {"", {{SORT_SYMBOL, SORT_SRCLINE}, 2}},
};

struct data {
    struct app *app;
    enum mode mode;
    struct zoom zoom;
    char within[200]; /* what the zoom is; or empty */
    struct query query;
    struct row_list list;
    char conclusion[512]; /* on the cursor's row; or empty */
    const struct view_type *tab_before;
    bool takes_addresses;
    uint32_t added_events[2]; /* that go with the view, from the first to before the second */
};

static void refresh_data(void *state, struct app *app)
{
    struct data *view = state;
    struct profile *profile = &app->session->profile;
    view->query = app->query;
    view->query.selection.zoom = view->zoom;
    view->query.grouping = modes[view->mode].grouping;
    view->query.children = CHILDREN_OFF;
    view->query.search = view->list.filter.text;
    view->query.trend_length = 0;
    view->query.finds_programs = false;
    result_free(&view->list.result);
    query_run(profile, &view->query, &view->list.result);
    row_list_place_cursor(&view->list);
    const struct row *row = row_list_current(&view->list);
    view->conclusion[0] = '\0';
    if (row && view->mode <= BY_FIELD) {
        CLEANUP(field_table_free) struct field_table table;
        field_table_build(profile, &view->query, sort_keys[SORT_TYPE].value(profile, row->sample),
                          &table);
        field_table_conclude(&table, view->query.ranked, view->conclusion, sizeof view->conclusion);
    }
}

static void draw_modes(const struct data *view, struct app *app, struct pen pen)
{
    pen.x = 1;
    for (enum mode mode = 0; view->mode != BY_CODE && mode < MODE_COUNT; mode++) {
        int x = pen.x;
        pen_format(&pen, mode == view->mode ? STYLE_BADGE : STYLE_FAINT,
                   mode == view->mode ? "[%s]" : " %s ", modes[mode].name);
        app_add_button(app, &pen, x, (struct key){.code = CODE_COLUMN_TITLE, .choice = (int)mode});
    }
    if (!view->within[0])
        return;
    pen_text(&pen, STYLE_FAINT, view->mode == BY_CODE ? "the code that touches " : "  in ");
    pen_text(&pen, STYLE_KEY, view->within);
}

static const char *explain_lack(const struct data *view, const struct app *app)
{
    const struct profile_event *event = &app->session->profile.events.items[app->ranked_event];
    if (view->mode <= BY_FIELD && !session_can(app->session, CAN_READ_PROGRAMS))
        return "Types are read from the programs, which this profile does not have.";
    if (view->mode == BY_ADDRESS && !event->has_addresses)
        return session_can(app->session, CAN_SHOW_PRESENT)
                   ? "This event has no addresses: page-faults and mem do."
                   : "This event has no addresses: record page-faults or mem with -d.";
    if (view->mode == BY_LEVEL && !event->has_latencies)
        return "Only the event mem tells which cache served a load, on CPUs that have it.";
    if (event->role == ROLE_WAITING)
        return "A wait touches no data: choose another event.";
    return view->list.result.rows.count ? NULL
           : view->list.filter.text[0]  ? "No row matches the filter."
                                        : "No samples in this time.";
}

static void draw_data(void *state, struct app *app, struct area area)
{
    struct data *view = state;
    const char *lack = explain_lack(view, app);
    if (area.height > 3) {
        draw_modes(view, app, pen_at(&app->theme, area.top++, area.width));
        area.height--;
    }
    struct pen pen = pen_at(&app->theme, area.top + (lack ? 1 : area.height - 2), area.width);
    pen.x = 1;
    if (lack) {
        pen_wrap(pen, STYLE_STRONG, MIN(area.height - 1, 2), lack);
        return;
    }
    if (view->conclusion[0] && area.height > 7) {
        pen_wrap(pen, STYLE_WARM, 2, view->conclusion);
        area.height -= 2;
    }
    hotspot_table_draw(app, &view->query, &view->list.result, &view->list.scroller, area);
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct data *view = state;
    const struct row *row = row_list_current(&view->list);
    if (app->typing)
        field_draw(&view->list.filter, pen, "filter:");
    else if (row && row->has_guess)
        pen_text(pen, STYLE_FAINT,
                 " ? reached by an index, and a cast to another type would look the same");
    else if (view->mode <= BY_FIELD)
        pen_format(pen, STYLE_FAINT, " from each sampled instruction and the debug data%s",
                   app->session->profile.events.items[app->ranked_event].skids ? ", skid corrected"
                                                                               : "");
    else if (view->mode != BY_CODE)
        pen_text(pen, STYLE_FAINT, " from the address that each sample has");
}

static struct zoom zoom_of_row(const struct data *view, const struct row *row)
{
    struct zoom zoom = view->zoom;
    for (size_t i = 0; i < view->query.grouping.count; i++)
        zoom_narrow(&zoom, &view->app->session->profile, row->sample, view->query.grouping.keys[i]);
    return zoom;
}

static void highlight_row(void *state, struct app *app, struct series_request *request)
{
    const struct data *view = state;
    const struct row *row = row_list_current(&view->list);
    (void)app;
    if (row)
        request->part = zoom_to_row(view->zoom, &view->query.grouping, row->key);
}

static void describe_data(void *state, struct app *app, struct view_contents *contents)
{
    (void)app;
    contents->query = ((const struct data *)state)->query;
}

static KEY_ACTION(open_row)
{
    const struct data *view = state;
    struct profile *profile = &app->session->profile;
    const struct row *row = row_list_current(&view->list);
    if (!row || explain_lack(view, app))
        return;
    struct zoom zoom = zoom_of_row(view, row);
    if (view->mode == BY_CODE)
        annotate_open(app, row->sample.function, zoom);
    else if (view->mode == BY_TYPE && sample_access(profile, row->sample).is_known)
        layout_open(app, view->zoom, row->key.fields[SORT_TYPE]);
    else
        users_open(app, zoom,
                   sample_caption(profile, row->sample,
                                  view->query.grouping.keys[view->query.grouping.count - 1])
                       .text);
}

static uint32_t find_with_addresses(const struct app *app, bool needs_levels)
{
    const struct profile *profile = &app->session->profile;
    uint32_t found = NO_ID;
    for (uint32_t id = (uint32_t)profile->events.count; id-- > 0;) {
        const struct profile_event *event = &profile->events.items[id];
        if (!event->dropped && (needs_levels ? event->has_latencies : event->has_addresses) &&
            found != app->ranked_event)
            found = id;
    }
    return found;
}

/* Addresses cost memory, so they are taken only from the first time that they are wanted. */
static void take_addresses(struct data *view, struct app *app, bool needs_levels)
{
    struct session *session = app->session;
    struct error error;
    uint16_t id;
    bool samples = session_can(session, CAN_SAMPLE);
    if (samples && !view->takes_addresses && !session_set_addresses(session, true, &error))
        app_complain(app, &error);
    else if (samples && !view->takes_addresses)
        app_say(app, "Addresses are taken from now on; -s data takes them from the start.");
    view->takes_addresses |= samples;
    if (samples && find_with_addresses(app, needs_levels) == NO_ID) {
        uint32_t first = (uint32_t)session->profile.events.count;
        bool has_memory_events = session_can_sample_memory(session, &error);
        if ((needs_levels && !has_memory_events) ||
            !session_add_events(session, has_memory_events ? "mem" : "page-faults", &id, &error))
            app_complain(app, &error);
        view->added_events[0] = view->added_events[1] ? view->added_events[0] : first;
        view->added_events[1] = (uint32_t)session->profile.events.count;
    }
    if (find_with_addresses(app, needs_levels) != NO_ID)
        app_rank_by(app, (uint16_t)find_with_addresses(app, needs_levels));
}

static KEY_ACTION(switch_mode)
{
    struct data *view = state;
    if (view->mode == BY_CODE)
        return;
    view->mode =
        key->code == CODE_COLUMN_TITLE ? (enum mode)key->choice : (view->mode + 1) % MODE_COUNT;
    view->list.follows_row = false;
    if (view->mode >= BY_ADDRESS)
        take_addresses(view, app, view->mode == BY_LEVEL);
}

static KEY_ACTION(show_sharing)
{
    struct data *view = state;
    take_addresses(view, app, true);
    sharing_open(app, view->zoom);
}

static KEY_ACTION(type_filter)
{
    app->typing = true;
}

static KEY_ACTION(clear_or_leave)
{
    struct data *view = state;
    if (view->list.filter.text[0])
        view->list.filter.text[0] = '\0';
    else
        go_back(state, app, key);
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    bool taken = row_list_key(&((struct data *)state)->list, &app->typing, key);
    app->stale |= taken;
    return taken;
}

static bool refuses(const void *state, int code)
{
    return code == 'v' && ((const struct data *)state)->mode == BY_CODE;
}

static void destroy_data(void *state)
{
    struct data *view = state;
    struct session *session = view->app->session;
    for (uint32_t id = view->added_events[0]; !view->app->quitting && id < view->added_events[1];
         id++)
        if (session->profile.events.items[id].has_addresses ||
            session->profile.events.items[id].dropped)
            session_drop_event(session, (uint16_t)id);
    if (view->takes_addresses && !view->app->quitting)
        session_set_addresses(session, false, &(struct error){0});
    view->app->tab = view->tab_before;
    result_free(&view->list.result);
    free(view);
}

static void push(struct app *app, enum mode mode, struct zoom zoom, const char *within)
{
    struct data *view = memory_zeroed(1, sizeof *view);
    *view = (struct data){app, mode, zoom, .tab_before = app->tab};
    text_copy(view->within, sizeof view->within, within);
    app->tab = &data_view;
    app_push(app, &data_view, view);
}

void users_open(struct app *app, struct zoom zoom, const char *label)
{
    push(app, BY_CODE, zoom, label);
}

void data_open_in(struct app *app, struct zoom zoom, uint32_t function)
{
    if (app_awaits_name(app, function))
        return;
    push(app, BY_TYPE, zoom, names_symbol(&app->session->names, function));
}

static bool can_show_data(const struct app *app)
{
    bool has_addresses = false;
    ARRAY_EACH(event, app->session->profile.events)
        has_addresses |= event->has_addresses;
    return has_addresses || session_can(app->session, CAN_READ_PROGRAMS);
}

static void open_data(struct app *app)
{
    app_pop_to_hotspots(app);
    app->tab = &hotspots_view;
    push(app, BY_TYPE, app->query.selection.zoom, "");
}

static const struct binding bindings[] = {
    {"\n", 0, open_row, "Enter", "a type's layout; else the code", NULL},
    {"v", CODE_COLUMN_TITLE, switch_mode, "v", "types, fields, variables, levels", NULL},
    {"X", 0, show_sharing, "X", "cache lines that threads share", NULL},
    {"/", 0, type_filter, "/", "filter by name or expression", NULL},
    {"\033", 0, clear_or_leave, NULL, NULL, NULL},
    {0},
};

static const struct hint hints[] = {
    {"\n", "open", CODE_ENTER},
    {"v", "fields, variables", 'v'},
    {"X", "sharing", 'X'},
    {"1-9", "event", '\t'},
    {"/", "filter", '/'},
    {"Esc", "back", CODE_ESCAPE},
    {"w", "window", 'w'},
    {"P", "save", 'P'},
    {"?", "help", '?'},
    {"q", "quit", 'q'},
    {0},
};

const struct view_type data_view = {.name = "Data",
                                    .key = 'D',
                                    .summary = "the types and fields used",
                                    .can_work = can_show_data,
                                    .open = open_data,
                                    .refresh = refresh_data,
                                    .draw = draw_data,
                                    .status = draw_status,
                                    .highlight = highlight_row,
                                    .describe = describe_data,
                                    .destroy = destroy_data,
                                    .input = take_input,
                                    .refuses = refuses,
                                    .bindings = bindings,
                                    .hints = hints};
