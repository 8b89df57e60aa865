#include "ui/views/flame_change.h"

#include <math.h>

#include "base/text.h"

enum { SOME_POINTS = 2, MANY_POINTS = 10 };

void flame_change_collect(struct flame_change *change, struct app *app)
{
    struct profile *profile = &app->session->profile;
    struct selection selection = app->query.selection;
    traces_free(&change->before);
    change->before = (struct traces){0};
    change->applies = baseline_column(&app->baseline.shares, app->ranked_event) >= 0 &&
                      zoom_equal(&app->baseline.zoom, &selection.zoom);
    change->is_of_heap = profile->events.items[app->ranked_event].role == ROLE_HEAP;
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
    uint64_t whole_before = change->is_of_heap ? now->whole.period : change->before.whole.period;
    change->bytes_a_point = change->is_of_heap ? (double)now->whole.period / 100 : 0;
    for (size_t i = 0; i < tree->nodes.count; i++)
        change->points[i] = percent_of(tree->nodes.items[i].total.period, now->whole.period) -
                            percent_of(before[i], whole_before);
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
    double points = change->points ? change->points[node] : 0;
    if (fabs(points) >= 0.5 && change->is_of_heap)
        pen_format(pen, style, " %c%sB", points > 0 ? '+' : '-',
                   text_compact(fabs(points) * change->bytes_a_point).text);
    else if (fabs(points) >= 0.5)
        pen_format(pen, style, " %+.1f", points);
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
    pen_format(&pen, STYLE_FAINT,
               " %s since the baseline: ", change->is_of_heap ? "bytes" : "points of share");
    pen_text(&pen, STYLE_FLAME_GROWN + 1, " + grown ");
    pen_text(&pen, STYLE_FLAME_SHRUNK + 1, " - shrunk ");
    pen_text(&pen, STYLE_FAINT, "  B drops it");
    return area;
}
