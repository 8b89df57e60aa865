#include "ui/views/views.h"

const struct view_type *const main_views[] = {
    &hotspots_view, &processes_view, &cpus_view, &flame_view,    &lanes_view, &waits_view,
    &heap_view,     &calls_view,     &data_view, &branches_view, NULL};

bool view_is_offered(const struct app *app, const struct view_type *view)
{
    return view == app->tab || !view->can_work || view->can_work(app);
}

void overlay_refresh(void *state, struct app *app)
{
    const struct view *below = state;
    if (below->type->refresh)
        below->type->refresh(below->state, app);
}

void overlay_draw(void *state, struct app *app, struct area area)
{
    const struct view *below = state;
    below->type->draw(below->state, app, area);
}
