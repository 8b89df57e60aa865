#include "ui/dashboards/chart.h"

enum { WIDEST_CHART = 300, NARROWEST_CHART = 26, LOWEST_CHART = 3, HIGHEST_CHART = 12 };

static void draw_title(struct pen pen, const struct bound_figure *figure, const char *subject,
                       double value, double highest)
{
    const char *unit = figure->kind->factor == 100 ? "%" : "";
    char peak[48];
    text_format(peak, sizeof peak, "peak %s%s", figure_text(figure, highest).text, unit);
    pen_format(&pen, STYLE_STRONG, "%s%s", figure_text(figure, value).text,
               isnan(value) ? "" : unit);
    pen_format(&pen, STYLE_FAINT, " %s%s", figure->kind->long_title, subject);
    if (highest > 0 && pen.x + (int)strlen(peak) + 1 < pen.end) {
        pen.x = pen.end - (int)strlen(peak);
        pen_text(&pen, STYLE_FAINT, peak);
    }
}

static const char *cell_of(const struct glyphs *glyphs, int eighths, bool lowest)
{
    if (eighths >= 8)
        return glyphs->eighths[8];
    return eighths > 0 ? glyphs->levels[eighths] : lowest ? glyphs->floor : " ";
}

static void draw_chart(struct pen pen, int height, const struct bound_figure *figure,
                       const struct count_table *count_table, size_t position, const char *subject)
{
    float points[WIDEST_CHART];
    size_t count = (size_t)MAX(MIN(pen.end - pen.x, WIDEST_CHART), 0);
    double highest = 0;
    figure_series(figure, count_table, position, HISTORY_TICKS, points, count);
    for (size_t i = 0; i < count; i++)
        highest = fmax(highest, points[i]);
    double value = figure_of_row(figure, count_table, count_table->rows.items[position]);
    draw_title(pen, figure, subject, value, fmax(highest, value));
    /* A floor under the scale keeps the noise of a quiet figure low. */
    double notable = isfinite(figure->kind->warm) ? figure->kind->warm / 10 : 0;
    double top = fmax(highest, figure->kind->factor == 100 ? 100 : notable);
    for (int level = 0; level < height - 1; level++) {
        struct pen line = pen;
        line.y += height - 1 - level;
        for (size_t i = 0; i < count; i++) {
            int eighths =
                points[i] > 0 ? MAX((int)(points[i] / top * (height - 1) * 8 + 0.5), 1) : 0;
            enum style style = figure_style(figure, points[i]);
            pen_text(&line,
                     !eighths               ? STYLE_GHOST
                     : style == STYLE_PLAIN ? STYLE_ACCENT
                                            : style,
                     cell_of(pen.theme->glyphs, eighths - 8 * level, !level));
        }
    }
}

/* The first, and then those whose columns are the last to go, in the order of the columns. */
static size_t choose_figures(const struct figures *figures, size_t first, size_t room,
                             size_t *chosen)
{
    size_t count = 0;
    chosen[count++] = first;
    for (size_t i = 0; i < figures->count; i++) {
        size_t ahead = 1;
        for (size_t other = 0; other < figures->count; other++) {
            int lead = figures->list[i].kind->priority - figures->list[other].kind->priority;
            ahead += other != first && (lead > 0 || (!lead && other < i));
        }
        if (i != first && ahead < room)
            chosen[count++] = i;
    }
    return count;
}

void charts_draw(const struct theme *theme, struct area area, const struct figures *figures,
                 size_t first, const struct count_table *count_table, size_t position,
                 const char *subject)
{
    size_t chosen[MOST_FIGURES];
    int most_across = MAX(area.width / NARROWEST_CHART, 1);
    int most_down = MAX(area.height / LOWEST_CHART, 1);
    int count =
        (int)choose_figures(figures, first, (size_t)most_across * (size_t)most_down, chosen);
    int across = MIN(MAX(area.width / (HISTORY_TICKS + 2), 2), MIN(most_across, count));
    across = MAX(across, 1);
    while (across < most_across && (count + across - 1) / across * (LOWEST_CHART + 1) > area.height)
        across++;
    int down = (count + across - 1) / across;
    int height = MIN(area.height / down, HIGHEST_CHART);
    int width = area.width / across;
    for (int i = 0; i < count; i++) {
        struct pen pen =
            pen_at(theme, area.top + i / across * height, (i % across + 1) * width - 1);
        pen.x = i % across * width + 1;
        draw_chart(pen, height - (height > LOWEST_CHART + 1), &figures->list[chosen[i]],
                   count_table, position, i ? "" : subject);
    }
}
