#include "ui/bindings.h"

#include "ui/terminal.h"
#include "ui/views/views.h"

static KEY_ACTION(choose_event)
{
    uint16_t ids[MAX_EVENTS];
    size_t count;
    size_t ranked = app_list_events(app, ids, &count);
    size_t chosen = key->code == '\t'            ? (ranked + 1) % count
                    : key->code == CODE_BACK_TAB ? (ranked + count - 1) % count
                                                 : app->first_tab + (size_t)(key->code - '1');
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

static bool says_sampling_is_over(struct app *app)
{
    if (app->session->state != SESSION_SAMPLING)
        app_say(app, "nothing is being sampled");
    return app->session->state != SESSION_SAMPLING;
}

static KEY_ACTION(toggle_window)
{
    enum window *window = &app->query.selection.window;
    if (app->session->sampler || !says_sampling_is_over(app))
        *window = *window == WINDOW_RECENT ? WINDOW_SINCE_START : WINDOW_RECENT;
}

static KEY_ACTION(toggle_freeze)
{
    if (!says_sampling_is_over(app))
        session_freeze(app->session, !app_is_frozen(app));
    app->wants_frozen = app_is_frozen(app);
}

KEY_ACTION(zero_counts)
{
    if (says_sampling_is_over(app))
        return;
    session_zero(app->session);
    app_say(app, "the counts start from zero");
}

static KEY_ACTION(toggle_stacks)
{
    app_set_stacks(app, app->session->stacks == STACKS_OFF);
}

static KEY_ACTION(toggle_total)
{
    if (!app->has_stacks)
        app_set_stacks(app, true);
    app->ranks_total = !app->has_stacks || !app->ranks_total;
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
    {"T", 0, toggle_total, "T", "rank by total or by self", NULL},

    {"w", 0, toggle_window, "w", "recent, or since the start", "Time"},
    {"z", 0, zero_counts, "z", "zero the counts", NULL},
    {"f", 0, toggle_freeze, "f", "freeze the screen", NULL},

    {"", 0, NULL, "Up Down", "move; PgUp PgDn Home End", "Everywhere"},
    {"\033", 0, go_back, "Esc", "back", NULL},
    {"P", 0, save_open, "P", "save the view to a file", NULL},
    {"?h", CODE_F1, help_open, "? h", "this help", NULL},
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

void bindings_dispatch(struct app *app, const struct key *key)
{
    struct view view = ARRAY_LAST(app->views);
    if (view.type->input && view.type->input(view.state, app, key))
        return;
    const struct binding *binding = find_binding(view.type->bindings, key->code);
    binding = binding ? binding : find_binding(app_bindings, key->code);
    if (binding) {
        app->stale = true;
        binding->act(view.state, app, key);
        return;
    }
    for (const struct view_type *const *tab = main_views; *tab; tab++)
        if (key->code == (*tab)->key && (*tab != view.type || app->tab != view.type))
            (*tab)->open(app);
}
