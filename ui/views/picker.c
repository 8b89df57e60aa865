/* The event picker: searches every event that the machine knows, adds one, or drops one. */
#include "base/text.h"
#include "event/trial.h"
#include "ui/background_jobs.h"
#include "ui/views/views.h"

struct choice {
    const char *name, *alias, *description;
    enum event_kind kind;
    enum { UNTRIED, OPENS, REFUSED } trial;
};

struct match {
    struct choice *choice; /* NULL for an event that is being sampled */
    uint16_t event;
    int closeness;
    size_t order;
};

struct picker {
    struct arena strings;
    ARRAY(struct choice) choices;
    ARRAY(struct match) matches;
    struct field search;
    struct scroller scroller;
    bool moved; /* so Enter means the row, even if the text is an event too */
};

static void add_choice(void *context, const struct event_entry *entry)
{
    struct picker *picker = context;
    ARRAY_PUSH(picker->choices,
               (struct choice){
                   arena_copy_string(&picker->strings, entry->name),
                   arena_copy_string(&picker->strings, entry->alias ? entry->alias : ""),
                   arena_copy_string(&picker->strings, entry->description), entry->kind, UNTRIED});
}

/* 0 for no match; each word of the search must be in the name or the description. */
static int closeness_of(const char *search, const char *name, const char *alias,
                        const char *description)
{
    char words[sizeof(struct field)];
    int closeness = 3;
    if (strcasecmp(search, name) == 0 || (*alias && strcasecmp(search, alias) == 0))
        return 4;
    text_copy(words, sizeof words, search);
    for (char *rest = words, *word; (word = strsep(&rest, " "));) {
        const char *place = strcasestr(name, word);
        int own = place == name || !*word            ? 3
                  : place || strcasestr(alias, word) ? 2
                                                     : strcasestr(description, word) != NULL;
        closeness = MIN(closeness, own);
    }
    return closeness;
}

static int closest_first(const void *left, const void *right)
{
    const struct match *one = left;
    const struct match *other = right;
    return one->closeness != other->closeness ? COMPARE(other->closeness, one->closeness)
                                              : COMPARE(one->order, other->order);
}

static bool is_sampled(const struct profile *profile, const char *name)
{
    ARRAY_EACH(event, profile->events) {
        if (!event->dropped && text_equal(event->name, name))
            return true;
    }
    return false;
}

static void find_matches(struct picker *picker, const struct app *app)
{
    const struct profile *profile = &app->session->profile;
    const char *search = picker->search.text;
    picker->matches.count = 0;
    for (size_t id = 0; id < profile->events.count; id++) {
        int closeness = closeness_of(search, profile->events.items[id].name, "", "");
        if (closeness && !profile->events.items[id].dropped)
            ARRAY_PUSH(picker->matches,
                       (struct match){NULL, (uint16_t)id, closeness, picker->matches.count});
    }
    ARRAY_EACH(choice, picker->choices) {
        int closeness = closeness_of(search, choice->name, choice->alias, choice->description);
        if (closeness && !is_sampled(profile, choice->name))
            ARRAY_PUSH(picker->matches,
                       (struct match){choice, 0, closeness, picker->matches.count});
    }
    ARRAY_SORT(picker->matches, closest_first);
}

/* Only rows on the screen are tried, and no tracepoint: closing one takes the kernel a while. */
static bool opens_here(struct choice *choice, struct catalog *catalog)
{
    CLEANUP(event_list_free) struct event_list list = {0};
    struct error error;
    if (choice->trial == UNTRIED && choice->kind != KIND_TRACEPOINT) {
        bool opens = catalog_parse(catalog, choice->name, &list, &error) &&
                     !event_try_alone(list.events.items, true);
        choice->trial = opens ? OPENS : REFUSED;
    }
    return choice->trial != REFUSED;
}

static void draw_match(const struct match *match, struct app *app, struct pen pen)
{
    int name_width = MIN(MAX(pen.end * 2 / 5, 20), 56);
    struct choice *choice = match->choice;
    if (!choice) {
        pen_cell(&pen, STYLE_KEY, name_width, ALIGN_LEFT,
                 app->session->profile.events.items[match->event].name);
        pen_cell(&pen, STYLE_COOL, 11, ALIGN_LEFT, "sampled");
        pen_text(&pen, STYLE_FAINT, "Del drops it");
        return;
    }
    bool opens = opens_here(choice, &app->session->catalog);
    pen_cell(&pen, opens ? STYLE_PLAIN : STYLE_FAINT, name_width, ALIGN_LEFT, choice->name);
    pen_cell(&pen, opens ? STYLE_ACCENT : STYLE_FAINT, 11, ALIGN_LEFT,
             opens ? catalog_kind_name(choice->kind) : "unavailable");
    pen_text(&pen, STYLE_FAINT, choice->description);
}

static void draw_picker(void *state, struct app *app, struct area area)
{
    struct picker *picker = state;
    struct pen pen = pen_at(&app->theme, area.top++, area.width);
    area.height--;
    field_draw(&picker->search, &pen, "event:");
    if (picker->matches.count)
        pen_format(&pen, STYLE_FAINT, "  %s found", text_grouped(picker->matches.count).text);
    else
        pen_text(&pen, STYLE_FAINT, "  Enter tries it as typed");
    size_t end = scroller_fit(&picker->scroller, area, picker->matches.count);
    for (size_t row = picker->scroller.first; row < end; row++)
        draw_match(&picker->matches.items[row], app,
                   scroller_pen(&picker->scroller, &app->theme, row));
}

static const struct match *current_match(const struct picker *picker)
{
    size_t cursor = picker->scroller.cursor;
    return cursor < picker->matches.count ? &picker->matches.items[cursor] : NULL;
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct match *match = current_match(state);
    (void)app;
    if (match && match->choice)
        pen_format(pen, STYLE_PLAIN, " %s", match->choice->description);
}

static bool is_event_list(struct app *app, const char *text)
{
    CLEANUP(event_list_free) struct event_list list = {0};
    struct error error;
    return config_set(app->options->config, text) ||
           (*text && catalog_parse(&app->session->catalog, text, &list, &error));
}

static KEY_ACTION(choose)
{
    struct picker *picker = state;
    const struct match *match = current_match(picker);
    const char *typed = picker->search.text;
    if (match && !picker->moved && match->closeness < 4 && is_event_list(app, typed))
        match = NULL;
    uint16_t id = match ? match->event : 0;
    struct error error;
    if (!match || match->choice) {
        AUTO_FREE char *events = config_expand(app->options->config, typed);
        if (!session_add_events(app->session, match ? match->choice->name : events, &id, &error)) {
            app_complain(app, &error);
            app->stale = true;
            return;
        }
    }
    app_rank_by(app, id);
    app_pop(app);
}

static KEY_ACTION(drop)
{
    struct picker *picker = state;
    const struct match *match = current_match(picker);
    if (!match || match->choice) {
        app_say(app, "that event is not being sampled");
    } else if (profile_event_ids(&app->session->profile, NULL, 0) == 1) {
        app_say(app, "add another event before dropping the last");
    } else {
        session_drop_event(app->session, match->event);
        app_say(app, "dropped %s", app->session->profile.events.items[match->event].name);
        find_matches(picker, app);
        app->stale = true;
    }
}

struct set_saving {
    struct background_job job;
    struct config config; /* only its file */
    char name[sizeof(struct field)];
    char events[MAX_EVENTS * (EVENT_NAME_SIZE + 1)];
    bool saved;
    struct error error;
};

static void write_set(struct job *job)
{
    struct set_saving *own = (struct set_saving *)job;
    own->saved = config_save_set(&own->config, own->name, own->events, &own->error);
}

static void tell_of_set(struct background_job *job, struct app *app)
{
    AUTO_FREE struct set_saving *own = (struct set_saving *)job;
    if (own->saved)
        app_say(app, "kept as the set '%s' in %s", own->name, own->config.path);
    else
        app_complain(app, &own->error);
}

/* Under the name that is typed, or else as the set that is used without -e. */
static KEY_ACTION(save_set)
{
    const struct picker *picker = state;
    struct set_saving *own = memory_zeroed(1, sizeof *own);
    text_copy(own->config.path, sizeof own->config.path, app->options->config->path);
    own->config.is_event_list = app->options->config->is_event_list;
    text_copy(own->name, sizeof own->name,
              picker->search.text[0] ? picker->search.text : DEFAULT_SET);
    ARRAY_EACH(event, app->session->profile.events) {
        if (!event->dropped)
            text_append(own->events, sizeof own->events, "%s%s", *own->events ? "," : "",
                        event->name);
    }
    background_job_start(app, &own->job, write_set, tell_of_set);
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct picker *picker = state;
    if (field_key(&picker->search, key)) {
        picker->scroller.cursor = 0;
        picker->moved = false;
        find_matches(picker, app);
        return true;
    }
    bool moved = scroller_key(&picker->scroller, key, picker->matches.count);
    picker->moved |= moved;
    return moved;
}

static void destroy_picker(void *state)
{
    struct picker *picker = state;
    arena_free(&picker->strings);
    ARRAY_FREE(picker->choices);
    ARRAY_FREE(picker->matches);
    free(picker);
}

static const struct binding bindings[] = {
    {"\n", 0, choose, "Enter", "add the event and rank by it", NULL},
    {"", CODE_DELETE, drop, "Del", "stop sampling it", NULL},
    {"\v", 0, save_set, "^K", "keep the sampled ones as a set", NULL},
    {0},
};

static const struct hint hints[] = {
    {"type", "to search", 0},
    {"\n", "add and rank by it", CODE_ENTER},
    {"Del", "drop", CODE_DELETE},
    {"Esc", "back", CODE_ESCAPE},
    {"^K", "keep as a set", CONTROL('K')},
    {0},
};

static const struct view_type picker_view = {.name = "Choosing events",
                                             .takes_text = true,
                                             .hides_strip = true,
                                             .draw = draw_picker,
                                             .status = draw_status,
                                             .destroy = destroy_picker,
                                             .input = take_input,
                                             .bindings = bindings,
                                             .hints = hints};

KEY_ACTION(picker_open)
{
    struct picker *picker = memory_zeroed(1, sizeof *picker);
    if (session_can(app->session, CAN_SAMPLE))
        catalog_each(&app->session->catalog, add_choice, picker);
    find_matches(picker, app);
    app_push(app, &picker_view, picker);
}
