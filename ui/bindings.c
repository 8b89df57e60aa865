#include "ui/bindings.h"

#include "ui/dashboards/dashboard.h"
#include "ui/terminal.h"
#include "ui/time_keys.h"
#include "ui/views/views.h"

static KEY_ACTION(choose_event)
{
    uint16_t ids[MAX_EVENTS];
    size_t count;
    size_t ranked = app_list_events(app, ids, &count);
    size_t first_tab = ranked - ranked % QUERY_MAX_EVENTS;
    size_t chosen = key->code == '\t'            ? (ranked + 1) % count
                    : key->code == CODE_BACK_TAB ? (ranked + count - 1) % count
                                                 : first_tab + (size_t)(key->code - '1');
    if (chosen < count)
        app_rank_by(app, ids[chosen]);
    else
        app_say(app, "there is no event %c; e adds one", (char)key->code);
}

KEY_ACTION(go_back)
{
    if (app->views.count > 1)
        app_pop(app);
}

static KEY_ACTION(toggle_freeze)
{
    if (app_require(app, CAN_SAMPLE))
        session_freeze(app->session, !app_is_frozen(app));
    app->time.wants_frozen = app_is_frozen(app);
}

KEY_ACTION(zero_counts)
{
    if (!app_require(app, CAN_SAMPLE))
        return;
    session_zero(app->session);
    time_return_to_now(app);
    app_say(app, "the counts start from zero");
}

static KEY_ACTION(toggle_stacks)
{
    app_set_stacks(app, app->session->stacks == STACKS_OFF);
}

static KEY_ACTION(toggle_copying)
{
    struct error error;
    bool on = app->session->stacks != STACKS_UNWOUND;
    if (!session_set_copying(app->session, on, &error))
        app_complain(app, &error);
    else
        app_say(app, on ? "stacks are copied from now on, so they need no frame pointers"
                        : "stacks follow frame pointers again");
}

static KEY_ACTION(toggle_total)
{
    if (ARRAY_LAST(app->views).type->subject != SUBJECT_PROFILE) {
        app_say(app, "T ranks functions by total, and this view has none");
        return;
    }
    if (!app_has_stacks(app))
        app_set_stacks(app, true);
    app->ranks_total = !app_has_stacks(app) || !app->ranks_total;
}

static KEY_ACTION(redraw)
{
    terminal_resize();
}

static KEY_ACTION(quit)
{
    app->quitting = true;
}

const struct binding app_bindings[] = {
    {"123456789", 0, choose_event, "1-9", "rank by that event", "Events"},
    {"\t", CODE_BACK_TAB, choose_event, "Tab", "rank by the next event", NULL},
    {"e", 0, picker_open, "e", "search, add and drop events", NULL},
    {"g", 0, toggle_stacks, "g", "stacks on or off", NULL},
    {"C", 0, toggle_copying, "C", "copy stacks, or stop", NULL},
    {"T", 0, toggle_total, "T", "rank by total or by self", NULL},

    {"^", 0, time_next_peak, "^", "the highest peak; the next", "Time"},
    {"@", 0, go_to_time_open, "@", "go to a time of day", NULL},
    {"[]", 0, time_move, "[ ]", "back and on; drag the strip", NULL},
    {"{}", 0, time_resize, "{ }", "a shorter time; a longer", NULL},
    {"w", 0, time_switch_window, "w", "now; recent or since start", NULL},
    {"z", 0, zero_counts, "z", "zero the counts", NULL},
    {"f", 0, toggle_freeze, "f", "freeze the screen", NULL},

    {"", 0, NULL, "Up Down", "move; PgUp Home End; h j k l", "Everywhere"},
    {"\033", 0, go_back, "Esc", "back", NULL},
    {"P", 0, save_open, "P", "save the view to a file", NULL},
    {"?", CODE_F1, help_open, "?", "this help", NULL},
    {"\f", 0, redraw, NULL, NULL, NULL},
    {"q", 0, quit, "q", "quit", NULL},
    {0},
};

static const struct binding *find_binding(const struct binding *table, int code)
{
    for (const struct binding *binding = table; binding && binding->characters; binding++)
        if (code == binding->code || (code > 0 && code < 128 && strchr(binding->characters, code)))
            return binding;
    return NULL;
}

bool bindings_offer(const struct app *app, const struct binding *binding)
{
    const struct session *session = app->session;
    key_action *act = binding->act;
    bool samples = session_can(session, CAN_SAMPLE);
    if (act == toggle_total)
        return (samples || app_has_stacks(app)) &&
               ARRAY_LAST(app->views).type->subject == SUBJECT_PROFILE;
    if (act == toggle_copying)
        return samples && session_has_open_target(session) &&
               ARRAY_LAST(app->views).type->subject == SUBJECT_PROFILE;
    if (act == dashboard_toggle_topdown)
        return session_can(session, CAN_COUNT) &&
               app->dashboards.choices[app->tab == &cpus_view].offers_topdown;
    if (act == time_move || act == time_resize || act == time_next_peak)
        return timeline_is_kept(&session->profile.timeline);
    if (act == go_to_time_open)
        return session->origin.has_time_of_day && timeline_is_kept(&session->profile.timeline);
    if (act == time_switch_window)
        return session_can(session, CAN_SHOW_PRESENT) || app->time.window == WINDOW_RANGE;
    return samples || (act != toggle_stacks && act != toggle_freeze && act != zero_counts);
}

static const struct binding *binding_for(const struct view_type *view, int code)
{
    const struct binding *binding = find_binding(view->bindings, code);
    return binding ? binding : find_binding(app_bindings, code);
}

bool bindings_offer_key(const struct app *app, int code)
{
    struct view view = ARRAY_LAST(app->views);
    const struct binding *binding = code ? binding_for(view.type, code) : NULL;
    if (code == 'u' && !(app->can_trace && session_can(app->session, CAN_MEASURE_CALLS)))
        return false;
    if (view.type->refuses && view.type->refuses(view.state, code))
        return false;
    for (const struct view_type *const *tab = main_views; *tab; tab++)
        if (code == (*tab)->key && !view_is_offered(app, *tab))
            return false;
    return !binding || bindings_offer(app, binding);
}

void bindings_dispatch(struct app *app, const struct key *pressed)
{
    struct view view = ARRAY_LAST(app->views);
    struct key translated = *pressed;
    const struct key *key = &translated;
    if (!app->typing && !view.type->takes_text)
        key_translate_vi(&translated);
    if (view.type->input && view.type->input(view.state, app, key))
        return;
    const struct binding *binding = binding_for(view.type, key->code);
    if (binding) {
        app->stale = true;
        binding->act(view.state, app, key);
        return;
    }
    for (const struct view_type *const *tab = main_views; *tab; tab++)
        if (key->code == (*tab)->key && (*tab != view.type || app->tab != view.type))
            (*tab)->open(app);
}
