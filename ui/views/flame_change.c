#include "ui/views/flame_change.h"

#include <math.h>

enum { SOME_POINTS = 2, MANY_POINTS = 10 };

void flame_change_collect(struct flame_change *change, struct app *app)
{
    struct profile *profile = &app->session->profile;
    struct selection selection = app->query.selection;
    traces_free(&change->before);
    change->before = (struct traces){0};
    change->applies = baseline_column(&app->baseline.shares, app->ranked_event) >= 0 &&
                      zoom_equal(&app->baseline.zoom, &selection.zoom);
    if (!change->applies || app->baseline.time.end_ns <= profile->begin_ns)
        return;
    selection.range = timeline_snap(&profile->timeline, app->baseline.time);
    selection.of_stacks_only = true;
    traces_collect(profile, &selection, app->ranked_event, &change->before);
}

static bool has_stacks(const struct traces *traces)
{
    return traces->stackless_period < traces->whole.period;
}

void flame_change_weigh(struct flame_change *change, const struct tree *tree,
                        const struct traces *now, bool inverted)
{
    free(change->points);
    change->points = NULL;
    if (!has_stacks(&change->before) || !has_stacks(now))
        return;
    AUTO_FREE uint64_t *before = tree_weigh(tree, &change->before, inverted);
    change->points = memory_zeroed(tree->nodes.count, sizeof *change->points);
    for (size_t i = 0; i < tree->nodes.count; i++)
        change->points[i] = percent_of(tree->nodes.items[i].total.period, now->whole.period) -
                            percent_of(before[i], change->before.whole.period);
}

void flame_change_free(struct flame_change *change)
{
    traces_free(&change->before);
    free(change->points);
}

enum style flame_change_style(double points)
{
    if (fabs(points) < SOME_POINTS)
        return STYLE_FLAME_QUIET;
    return (points > 0 ? STYLE_FLAME_GROWN : STYLE_FLAME_SHRUNK) + (fabs(points) >= MANY_POINTS);
}

void flame_change_draw(const struct flame_change *change, size_t node, enum style style,
                       struct pen *pen)
{
    if (change->points && fabs(change->points[node]) >= 0.5)
        pen_format(pen, style, " %+.1f", change->points[node]);
}

struct area flame_change_explain(const struct flame_change *change, const struct app *app,
                                 struct area area)
{
    if (!change->applies || area.height < 3)
        return area;
    struct pen pen = pen_at(&app->theme, area.top + --area.height, area.width);
    if (!has_stacks(&change->before)) {
        pen_text(&pen, STYLE_WARM,
                 " The baseline has no stacks to compare with; b marks a new one.");
        return area;
    }
    pen_text(&pen, STYLE_FAINT, " points of share since the baseline: ");
    pen_text(&pen, STYLE_FLAME_GROWN + 1, " + grown ");
    pen_text(&pen, STYLE_FLAME_SHRUNK + 1, " - shrunk ");
    pen_text(&pen, STYLE_FAINT, "  B drops it");
    return area;
}
