#include "ui/views/event_view.h"

#include "ui/views/views.h"

uint32_t event_view_find(const struct app *app, enum event_role role)
{
    const struct profile *profile = &app->session->profile;
    uint32_t found = NO_ID;
    for (uint32_t id = 0; id < profile->events.count; id++)
        if (profile->events.items[id].role == role && !profile->events.items[id].dropped &&
            (found == NO_ID || id == app->ranked_event))
            found = id;
    return found;
}

void *event_view_open(struct app *app, const struct event_view_kind *kind)
{
    struct session *session = app->session;
    struct error error;
    if (app->tab == kind->type && event_view_find(app, kind->role) != NO_ID) {
        while (ARRAY_LAST(app->views).type != kind->type)
            app_pop(app);
        return NULL;
    }
    /* Another such view would take the stacks with it. */
    if (app->tab == kind->type || session_can(session, CAN_SAMPLE))
        app_pop_to_hotspots(app);
    uint32_t found = event_view_find(app, kind->role);
    struct event_view own = {app, (uint16_t)found, app->ranked_event, found == NO_ID,
                             session->stacks == STACKS_OFF};
    if (own.added_event && !session_can(session, CAN_SAMPLE)) {
        app_say(app, "%s", kind->absence);
        return NULL;
    }
    if (own.added_event && !session_add_events(session, kind->event, &own.event, &error)) {
        app_complain(app, &error);
        return NULL;
    }
    app_pop_to_hotspots(app);
    void *state = memcpy(memory_zeroed(1, kind->state_bytes), &own, sizeof own);
    app->tab = kind->type;
    app_push(app, kind->type, state);
    app_rank_by(app, own.event);
    return state;
}

void event_view_close(const struct event_view *view)
{
    struct app *app = view->app;
    struct session *session = app->session;
    if (view->added_event && !app->quitting && profile_event_ids(&session->profile, NULL, 0) > 1) {
        session_drop_event(session, view->event);
        if (view->added_stacks)
            session_set_stacks(session, false, &(struct error){0});
    }
    app->ranked_event = view->ranked_before;
    app->tab = &hotspots_view;
}

KEY_ACTION(event_view_show_flame)
{
    app_rank_by(app, ((const struct event_view *)state)->event);
    flame_open_above(app);
}
