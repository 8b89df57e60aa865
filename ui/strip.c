#include "ui/strip.h"

#include <math.h>

#include "base/user/calendar.h"
#include "ui/app.h"

/* What the strip goes back over, until another time is chosen. */
#define USUAL_SPAN_NS (120 * NS_PER_S)

#define GAP_MARK "/"

enum { USUAL_MARGIN = 12, COLUMNS_BETWEEN_TICKS = 13, COLUMNS_BETWEEN_TIMES = 11 };

static bool is_live(const struct app *app)
{
    return session_can(app->session, CAN_SAMPLE);
}

/* The scale of a run that goes on changes only now and then. */
static uint64_t column_to_fit(const struct app *app, uint64_t length_ns, size_t count)
{
    uint64_t step_ns = timeline_step_ns(&app->session->profile.timeline);
    uint64_t column_ns = MAX((length_ns + step_ns) / MAX(count - 1, 1), step_ns);
    if (session_can(app->session, CAN_SPAN_DAYS))
        return time_range_around(column_ns - 1, step_ns).end_ns;
    return is_live(app) ? round_length_above(column_ns) : column_ns;
}

/* With a time in the middle, but as little as can be beyond the ends of the run. */
static struct time_axis axis_around(const struct app *app, uint64_t middle_ns, uint64_t column_ns,
                                    size_t count)
{
    const struct profile *profile = &app->session->profile;
    uint64_t unit_ns = is_live(app) ? column_ns : timeline_step_ns(&profile->timeline);
    uint64_t length_ns = column_ns * count;
    uint64_t first_ns = time_range_around(profile->begin_ns, unit_ns).begin_ns;
    uint64_t end_ns = time_range_around(profile->end_ns - MIN(profile->end_ns, 1), unit_ns).end_ns;
    uint64_t last_ns = end_ns - MIN(end_ns, length_ns);
    uint64_t begin_ns =
        time_range_around(middle_ns - MIN(middle_ns, length_ns / 2), unit_ns).begin_ns;
    begin_ns = MIN(MAX(begin_ns, first_ns), is_live(app) ? last_ns : MAX(last_ns, first_ns));
    return (struct time_axis){begin_ns, column_ns, count};
}

static struct time_axis choose_axis(const struct app *app, size_t count)
{
    const struct profile *profile = &app->session->profile;
    struct time_axis before = app->strip.axis;
    struct time_range range = profile_clip(profile, app->query.selection.range);
    uint64_t length_ns = time_range_length_ns(range);
    uint64_t run_ns = profile->end_ns - profile->begin_ns;
    if (app->time.window != WINDOW_RANGE) {
        run_ns = app->time.window == WINDOW_RECENT ? MIN(run_ns, USUAL_SPAN_NS) : run_ns;
        return axis_around(app, profile->end_ns, column_to_fit(app, run_ns, count), count);
    }
    /* It stands still under a range, and comes closer to a short one. */
    if (before.count == count && range.begin_ns >= before.begin_ns &&
        range.end_ns <= axis_range(before, 0, count).end_ns)
        return before;
    uint64_t column_ns =
        before.count == count && before.column_ns * count >= length_ns
            ? before.column_ns
            : MAX(round_length_below(length_ns / 2 + 1), column_to_fit(app, 0, count));
    column_ns = MIN(column_ns, column_to_fit(app, run_ns, count));
    return axis_around(app, range.begin_ns + length_ns / 2, column_ns, count);
}

struct time_range strip_time(struct app *app)
{
    app->strip.axis = choose_axis(app, MAX(app->strip.width, 1));
    struct time_range time = axis_range(app->strip.axis, 0, app->strip.axis.count);
    time.begin_ns = time_range_around(time.begin_ns, NS_PER_S).begin_ns;
    time.end_ns = time_range_around(time.end_ns - 1, NS_PER_S).end_ns;
    return time;
}

const char *strip_glyph(const struct theme *theme, int eighths)
{
    return eighths >= 8 ? theme->glyphs->eighths[8] : theme->glyphs->levels[MAX(eighths, 0)];
}

struct plot {
    const struct series_column *columns;
    struct column_span chosen;
    double top;
    int height;
};

static int eighths_of(const struct plot *plot, double rate)
{
    /* Nor is a CPU that is all but full drawn with a ragged edge. */
    return rate > 0 ? MAX((int)(fmin(rate * 1.02 / plot->top, 1) * plot->height * 8 + 0.5), 1) : 0;
}

/* A cell has two colours, so where both end within it, the one that fills more of it wins. */
static void draw_cell(const struct plot *plot, size_t column, int row, struct pen *pen)
{
    struct series_value rate = plot->columns[column].rate;
    /* A sliver of the other colour would only flicker, and each change of colour is costly to send.
     */
    rate.part = rate.part > 0.95 * rate.whole ? rate.whole : rate.part;
    int whole = MIN(eighths_of(plot, rate.whole) - 8 * row, 8);
    int part = MIN(eighths_of(plot, rate.part) - 8 * row, 8);
    pen->on_cursor = column >= plot->chosen.first && column < plot->chosen.end;
    if (plot->columns[column].is_gap)
        pen_text(pen, STYLE_GHOST, GAP_MARK);
    else if (part > 0 && part < 8 && whole == 8 && pen->theme->coloured)
        pen_glyph(pen, STYLE_PLOT_BOTH, strip_glyph(pen->theme, part), 1);
    else
        pen_glyph(pen, part > 0 && 2 * part >= whole ? STYLE_PLOT_PART : STYLE_PLOT,
                  strip_glyph(pen->theme, whole), 1);
}

static void draw_label(struct pen pen, int left, size_t column, const char *text)
{
    pen.x = left + (int)column;
    if (pen.x + pen_width_of(pen.theme, text) <= pen.end)
        pen_text(&pen, STYLE_FAINT, text);
}

struct marks {
    struct column_span chosen, baseline;
};

static void draw_tick(const struct app *app, struct marks marks, struct pen pen, size_t column,
                      const char *label)
{
    size_t end = column + (size_t)pen_width_of(pen.theme, label);
    if ((column >= marks.chosen.end || end <= marks.chosen.first) &&
        (column >= marks.baseline.end || end <= marks.baseline.first))
        draw_label(pen, app->strip.left, column, label);
}

static void draw_times_of_day(const struct app *app, struct marks marks, struct pen pen)
{
    struct time_axis axis = app->strip.axis;
    struct time_range seen = profile_clip(&app->session->profile, axis_range(axis, 0, axis.count));
    uint64_t apart_ns = round_length_above(axis.column_ns * COLUMNS_BETWEEN_TIMES);
    for (uint64_t time_ns = calendar_next_round(seen.begin_ns, apart_ns); time_ns < seen.end_ns;
         time_ns = calendar_next_round(time_ns + apart_ns / 2, apart_ns)) {
        bool is_midnight = text_equal(calendar_text(time_ns, "%T").text, "00:00:00");
        char label[48];
        text_format(label, sizeof label, "%s%s", pen.theme->glyphs->tick,
                    calendar_text(time_ns, is_midnight                ? "%b %-d"
                                           : apart_ns < NS_PER_MINUTE ? "%T"
                                                                      : "%R")
                        .text);
        draw_tick(app, marks, pen, (time_ns - axis.begin_ns) / axis.column_ns, label);
    }
}

/* A run that goes on is counted back from now, and any other from its start. */
static void draw_ticks(const struct app *app, struct marks marks, struct pen pen)
{
    const struct profile *profile = &app->session->profile;
    struct time_axis axis = app->strip.axis;
    struct time_range seen = profile_clip(profile, axis_range(axis, 0, axis.count));
    uint64_t apart_ns = round_length_above(axis.column_ns * COLUMNS_BETWEEN_TICKS);
    uint64_t from_ns = is_live(app) ? profile->end_ns - MIN(seen.end_ns, profile->end_ns)
                                    : seen.begin_ns - profile->begin_ns;
    for (size_t i = 0; i <= axis.count / COLUMNS_BETWEEN_TICKS + 1; i++) {
        uint64_t offset_ns = (from_ns / apart_ns + i) * apart_ns;
        uint64_t time_ns =
            is_live(app) ? profile->end_ns - 1 - offset_ns : profile->begin_ns + offset_ns;
        size_t column = (time_ns - axis.begin_ns) / axis.column_ns;
        char label[48];
        text_format(label, sizeof label, "%s%s%s", pen.theme->glyphs->tick, is_live(app) ? "-" : "",
                    offset_ns ? text_duration(offset_ns).text : "0 s");
        if (is_live(app) && !offset_ns && axis.count > strlen("now")) {
            text_copy(label, sizeof label, "now");
            column = MIN(column, axis.count - strlen(label));
        }
        if (time_range_length_ns(seen) && time_range_has(seen, time_ns))
            draw_tick(app, marks, pen, column, label);
    }
}

/* In the margin: when the time on the screen begins, or for history the day of the first column. */
static void draw_time_of_day(const struct app *app, struct pen pen)
{
    const struct session *session = app->session;
    uint64_t begin_ns = profile_clip(&session->profile, app->query.selection.range).begin_ns;
    struct number_text text =
        session_can(session, CAN_SPAN_DAYS)
            ? calendar_text(MAX(app->strip.axis.begin_ns, session->profile.begin_ns), "%a %b %-d")
            : calendar_text(begin_ns + session->origin.to_unix_ns, "%T");
    pen.x = 0;
    if (session->origin.has_time_of_day && app->time.window != WINDOW_RECENT)
        pen_cell(&pen, STYLE_FAINT, app->strip.left - 1, ALIGN_RIGHT, text.text);
}

static void draw_axis(const struct app *app, const struct plot *plot, struct pen pen)
{
    struct time_axis axis = app->strip.axis;
    struct column_span baseline = axis_columns(axis, app->baseline.time);
    draw_time_of_day(app, pen);
    for (size_t i = 0; i < axis.count; i++) {
        if (plot->columns[i].has_gap && !plot->columns[i].is_gap)
            draw_label(pen, app->strip.left, i, GAP_MARK);
    }
    if (session_can(app->session, CAN_SPAN_DAYS))
        draw_times_of_day(app, (struct marks){plot->chosen, baseline}, pen);
    else
        draw_ticks(app, (struct marks){plot->chosen, baseline}, pen);
    for (size_t i = 0; i < axis.count; i++) {
        pen.x = app->strip.left + (int)i;
        if (plot->columns[i].has_losses)
            pen_text(&pen, STYLE_HOT, "!");
        else if (i >= plot->chosen.first && i < plot->chosen.end)
            pen_text(&pen, STYLE_KEY, pen.theme->glyphs->chosen);
        else if (i >= baseline.first && i < baseline.end)
            pen_text(&pen, STYLE_COOL, i == baseline.first ? "b" : pen.theme->glyphs->line);
    }
}

static void draw_plot(const struct app *app, struct plot *plot)
{
    const struct strip *strip = &app->strip;
    struct rate_unit unit = strip->series.request.of_sizes
                                ? (struct rate_unit){RATE_OF_SIZE, 1, false}
                                : app_rate_unit(app, app->ranked_event);
    for (size_t i = 0; i < strip->axis.count; i++)
        plot->top = fmax(plot->top, plot->columns[i].rate.whole);
    plot->top = rate_ceiling(unit, plot->top);
    if (app->time.window == WINDOW_RANGE)
        plot->chosen = axis_columns(strip->axis, app->query.selection.range);
    struct pen pen = pen_at(&app->theme, strip->area.top, strip->area.width);
    pen_cell(&pen, STYLE_FAINT, strip->left - 1, ALIGN_RIGHT,
             rate_ceiling_text(unit, plot->top).text);
    for (int row = plot->height; row-- > 0; pen.y++) {
        pen.x = strip->left;
        for (size_t i = 0; i < strip->axis.count; i++)
            draw_cell(plot, i, row, &pen);
    }
    pen.on_cursor = false;
    draw_axis(app, plot, pen);
}

static int height_for(int screen_height)
{
    return screen_height >= 40   ? 4
           : screen_height >= 30 ? 3
           : screen_height >= 20 ? 2
                                 : screen_height >= 16;
}

int strip_draw(struct app *app, struct view view, int top, struct area screen)
{
    struct profile *profile = &app->session->profile;
    struct strip *strip = &app->strip;
    struct plot plot = {.height = view.type->hides_strip ? 0 : height_for(screen.height)};
    strip->area = (struct area){top, 0, screen.width};
    if (!timeline_is_kept(&profile->timeline) || view.type->hides_strip)
        return 0;
    strip->left = MIN(MAX(view.type->strip_margin, USUAL_MARGIN), screen.width / 2);
    size_t width = (size_t)MAX(screen.width - strip->left - 1, 1);
    app->stale |= width != strip->width && session_can(app->session, CAN_SPAN_DAYS);
    strip->width = width;
    strip->axis = choose_axis(app, width);
    if (!plot.height)
        return 0;

    struct series_request request = {.event = app->ranked_event, .selection = app->query.selection};
    request.selection.range = axis_range(strip->axis, 0, strip->axis.count);
    request.of_sizes = profile->events.items[request.event].role == ROLE_HEAP;
    if (view.type->highlight)
        view.type->highlight(view.state, app, &request);
    request.selection.zoom.hide_idle = request.selection.zoom.hide_idle_waits = true;
    series_update(&strip->series, profile, &request);
    AUTO_FREE struct series_column *columns = memory_zeroed(strip->axis.count, sizeof *columns);
    series_plot(&strip->series, profile, strip->axis, columns);
    plot.columns = columns;
    strip->area.height = plot.height + 1;
    draw_plot(app, &plot);
    return strip->area.height;
}
