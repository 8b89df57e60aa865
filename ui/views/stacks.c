#include "ui/views/stacks.h"

#include "base/text.h"

void stacks_collect(struct app *app, const struct zoom *zoom, struct traces *traces)
{
    struct selection selection = app->query.selection;
    selection.zoom = *zoom;
    traces_free(traces);
    traces_collect(&app->session->profile, &selection, app->ranked_event, traces);
    if (app->has_stacks)
        traces_drop_stackless(traces);
}

struct area stacks_explain_absence(const struct app *app, const struct traces *traces,
                                   struct area area)
{
    const struct session *session = app->session;
    const char *event = session->profile.events.items[app->ranked_event].name;
    bool sampling = session->state == SESSION_SAMPLING;
    char text[256];
    if (area.height < 3 || (app->has_stacks && traces->list.count))
        return area;
    if (app->has_stacks)
        text_format(text, sizeof text,
                    sampling ? "Waiting for stacks of %s..." : "There are no stacks of %s.", event);
    else
        text_copy(text, sizeof text,
                  sampling ? "Stacks are off; g turns them on."
                           : "These samples have no stacks: take them with -g.");
    struct pen pen = pen_at(&app->theme, area.top, area.width);
    pen_format(&pen, STYLE_STRONG, " %s", text);
    return (struct area){area.top + 1, area.height - 1, area.width};
}
