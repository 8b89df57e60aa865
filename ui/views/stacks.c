#include "ui/views/stacks.h"

#include "base/text.h"

void stacks_collect(struct app *app, const struct zoom *zoom, struct traces *traces)
{
    struct selection selection = app->query.selection;
    selection.zoom = *zoom;
    traces_free(traces);
    traces_collect(&app->session->profile, &selection, app->ranked_event, traces);
}

bool stacks_came_later(const struct app *app)
{
    struct time_range time = profile_clip(&app->session->profile, app->query.selection.range);
    return time.begin_ns < session_latest(app->session)->stacks_since_ns;
}

/* Empty if there is nothing to explain. */
static void explain(const struct app *app, const struct traces *traces, char *text, size_t size)
{
    const struct session *session = app->session;
    const char *event = session->profile.events.items[app->ranked_event].name;
    bool sampling = session_can(session, CAN_SAMPLE);
    bool goes_on = !app_shows_the_past(app);
    double stackless = percent_of(traces->stackless_period, traces->whole.period);
    double left_out =
        percent_of(traces->left_out_period, traces->left_out_period + traces->whole.period);
    double truncated = percent_of(traces->truncated_period, traces->whole.period);
    bool has_some = traces->list.count && traces->stackless_period < traces->whole.period;
    text[0] = '\0';
    if (!app_has_stacks(app) && !has_some)
        text_copy(text, size,
                  sampling ? "Stacks are off; g turns them on."
                           : "These samples have no stacks: take them with -g.");
    else if (stacks_came_later(app) && traces->list.count && !has_some && !goes_on)
        text_format(text, size, "This time is from before stacks were on%s.",
                    app_is_frozen(app) ? "; f thaws the screen"
                    : sampling         ? "; w returns to now"
                                       : "");
    else if (left_out >= 1 && app->time.window != WINDOW_RECENT)
        text_format(text, size,
                    "%.0f%% of the samples are from before stacks were on, and left out.",
                    left_out);
    else if (stackless >= 1 && !goes_on && session_has_only_ranked_stacks(session))
        text_format(text, size,
                    "%.0f%% have no stack: stacks are copied only for the event that is ranked.",
                    stackless);
    else if (!has_some)
        text_format(text, size,
                    goes_on ? "Waiting for stacks of %s..."
                            : "There are no stacks of %s in this time.",
                    event);
    else if (truncated >= 1 && session_has_open_target(session) &&
             session_could_copy_stacks(session))
        text_format(text, size,
                    "%.0f%% of the stacks are cut for want of frame pointers; C copies stacks.",
                    truncated);
}

struct area stacks_explain_absence(const struct app *app, const struct traces *traces,
                                   struct area area)
{
    char text[256];
    explain(app, traces, text, sizeof text);
    if (area.height < 3 || !text[0])
        return area;
    struct pen pen = pen_at(&app->theme, area.top, area.width);
    pen_format(&pen, STYLE_STRONG, " %s", text);
    return (struct area){area.top + 1, area.height - 1, area.width};
}
