#include "report/plot.h"

#include <math.h>

#include "base/text.h"
#include "report/markup.h"

enum { WIDTH = 520, LEFT = 58, RIGHT = 510, TOP = 8, HEIGHT = 130, BELOW = 22, SHADES = 8 };

static const char *const colours[PLOT_MOST_LINES] = {"#3b7de0", "#e8772e", "#2fa568", "#d6456b",
                                                     "#9467d8", "#1fa9b8", "#b59a1c", "#8a8f99"};

static const char *colour_of(const struct plot *plot, size_t series)
{
    return plot->series[series].colour ? plot->series[series].colour : colours[series];
}

static struct number_text figure_of(double value)
{
    struct number_text number;
    if (value >= 1000)
        return text_compact(value);
    text_format(number.text, sizeof number.text, "%.3g", value);
    return number;
}

/* The least of 1, 2 and 5 times a power of ten that is no less. */
static double round_up(double value)
{
    double power = pow(10, floor(log10(value)));
    double digit = value / power;
    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

/* NAN if there is no value. */
static double extreme_of(const struct plot *plot, double (*choose)(double, double))
{
    double extreme = NAN;
    for (size_t series = 0; series < plot->series_count; series++)
        for (size_t i = 0; i < plot->stretches; i++)
            if (isfinite(plot->series[series].values[i]))
                extreme = choose(extreme, plot->series[series].values[i]);
    return extreme;
}

static double x_at(const struct plot *plot, double time_s)
{
    double span_s = plot->edges_s[plot->stretches] - plot->edges_s[0];
    return LEFT + (span_s > 0 ? (RIGHT - LEFT) * (time_s - plot->edges_s[0]) / span_s : 0);
}

static double x_of(const struct plot *plot, size_t edge)
{
    return x_at(plot, plot->edges_s[edge]);
}

static void begin_figure(const struct plot *plot, double height, FILE *out)
{
    enum { MOST_TICKS = 8 };
    double first_s = plot->edges_s[0];
    double last_s = plot->edges_s[plot->stretches];
    double step_s = round_up(fmax(last_s - first_s, 1e-6) / MOST_TICKS);
    fputs("<figure><figcaption>", out);
    markup_text(plot->title, out);
    markup_element(out, "small", " %s", plot->unit);
    fprintf(out, "</figcaption><svg viewBox='0 0 %d %.0f'>", WIDTH, TOP + height + BELOW);
    for (int tick = 0; tick <= MOST_TICKS; tick++) {
        double time_s = (ceil(first_s / step_s - 0.05) + tick) * step_s + 0.0;
        double x = x_at(plot, time_s);
        if (time_s <= last_s)
            fprintf(out,
                    "<path class='grid' d='M%.1f %.1fv4'/><text x='%.1f' y='%.1f' "
                    "text-anchor='middle'>%g s</text>",
                    x, TOP + height, fmin(x, RIGHT - 10), TOP + height + 16, time_s);
    }
}

static void write_level(double y, double value, FILE *out)
{
    fprintf(out,
            "<path class='grid' d='M%d %.1fH%d'/><text x='%d' y='%.1f' text-anchor='end'>%s</text>",
            LEFT, y, RIGHT, LEFT - 6, y + 4, figure_of(value).text);
}

/* The pointer gets the values of the stretch under it. */
static void end_with_values(const struct plot *plot, FILE *out)
{
    for (size_t i = 0; i < plot->stretches; i++) {
        fprintf(out, "<rect class='hover' x='%.1f' y='%d' width='%.1f' height='%d'><title>%.6g s",
                x_of(plot, i), TOP, fmax(x_of(plot, i + 1) - x_of(plot, i), 0), HEIGHT,
                round(plot->edges_s[i + 1] * 1000) / 1000);
        for (size_t series = 0; series < plot->series_count; series++) {
            if (!isfinite(plot->series[series].values[i]))
                continue;
            fputc('\n', out);
            markup_text(plot->series[series].label, out);
            fprintf(out, ": %s", figure_of(plot->series[series].values[i]).text);
        }
        fputs("</title></rect>", out);
    }
    fputs("</svg>", out);
    for (size_t series = 0; plot->series_count > 1 && series < plot->series_count; series++)
        plot_write_key(colour_of(plot, series), plot->series[series].label, out);
    fputs("</figure>\n", out);
}

/* A value holds for its whole stretch, so a line goes in steps. */
static void write_lines(const struct plot *plot, double highest, FILE *out)
{
    double lowest = fmin(extreme_of(plot, fmin), 0);
    double step = round_up(highest > lowest ? (highest - lowest) / 5 : 1);
    double bottom = floor(lowest / step) * step;
    int levels = (int)fmin(fmax(ceil((highest - bottom) / step - 0.01), 1), 8);
    begin_figure(plot, HEIGHT, out);
    for (int level = 0; level <= levels; level++)
        write_level(TOP + HEIGHT * (1 - (double)level / levels), bottom + level * step, out);
    for (size_t series = 0; series < plot->series_count; series++) {
        const double *values = plot->series[series].values;
        fprintf(out, "<path fill='none' stroke-width='1.6' stroke='%s' d='",
                colour_of(plot, series));
        for (size_t i = 0; i < plot->stretches; i++)
            if (isfinite(values[i]))
                fprintf(out, "%c%.1f %.1fH%.1f", i && isfinite(values[i - 1]) ? 'L' : 'M',
                        x_of(plot, i), TOP + HEIGHT * (1 - (values[i] - bottom) / (levels * step)),
                        x_of(plot, i + 1));
        fputs("'/>", out);
    }
    end_with_values(plot, out);
}

static int shade_of(double value, double highest)
{
    return isfinite(value) ? (int)fmin(fmax(value / highest * SHADES, 0), SHADES - 1) : -1;
}

static void write_shade(const struct plot *plot, int shade, double highest, double row_height,
                        FILE *out)
{
    fprintf(out, "<path stroke='var(--accent)' opacity='%.2f' stroke-width='%.2f' d='",
            (shade + 0.5) / SHADES, row_height);
    for (size_t series = 0; series < plot->series_count; series++) {
        const double *values = plot->series[series].values;
        for (size_t i = 0; i < plot->stretches; i++) {
            size_t first = i;
            while (i < plot->stretches && shade_of(values[i], highest) == shade)
                i++;
            if (i > first)
                fprintf(out, "M%.1f %.1fH%.1f", x_of(plot, first),
                        TOP + ((double)series + 0.5) * row_height, x_of(plot, i));
        }
    }
    fputs("'/>", out);
}

static void write_heat_map(const struct plot *plot, double highest, FILE *out)
{
    enum { LINE = 12, TALLEST = 256 };
    double row_height = fmin(fmax(floor(TALLEST / (double)plot->series_count), 1), LINE);
    size_t rows_a_label = (size_t)ceil(LINE / row_height);
    begin_figure(plot, row_height * (double)plot->series_count, out);
    for (int shade = 0; shade < SHADES; shade++)
        write_shade(plot, shade, highest > 0 ? highest : 1, row_height, out);
    for (size_t series = 0; series < plot->series_count; series++) {
        double y = TOP + (double)series * row_height;
        fprintf(out, "<rect class='hover' x='%d' y='%.0f' width='%d' height='%.0f'>", LEFT, y,
                RIGHT - LEFT, row_height);
        markup_element(out, "title", "%s", plot->series[series].label);
        fputs("</rect>", out);
        if (series % rows_a_label)
            continue;
        fprintf(out, "<text x='%d' y='%.1f' text-anchor='end' style='font-size:9px'>", LEFT - 4,
                y + row_height / 2 + 3);
        markup_text(plot->series[series].label, out);
        fputs("</text>", out);
    }
    fputs("</svg>", out);
    plot_write_key("var(--accent);opacity:.1", "0", out);
    plot_write_key("var(--accent)", figure_of(highest).text, out);
    fputs("</figure>\n", out);
}

void plot_write(const struct plot *plot, FILE *out)
{
    double highest = extreme_of(plot, fmax);
    if (!isnan(highest))
        (plot->series_count > PLOT_MOST_LINES ? write_heat_map : write_lines)(plot, highest, out);
}

static double sum_below(const struct plot *plot, size_t series, size_t stretch)
{
    double sum = 0;
    while (series--)
        sum += fmax(plot->series[series].values[stretch], 0);
    return sum;
}

void plot_write_stacked(const struct plot *plot, FILE *out)
{
    if (isnan(extreme_of(plot, fmax)))
        return;
    begin_figure(plot, HEIGHT, out);
    for (int percent = 0; percent <= 100; percent += 25)
        write_level(TOP + HEIGHT * (1 - percent / 100.0), percent, out);
    for (size_t series = 0; series < plot->series_count; series++) {
        fprintf(out, "<path fill='%s' d='", colour_of(plot, series));
        for (size_t i = 0; i < plot->stretches; i++) {
            double whole = sum_below(plot, plot->series_count, i);
            if (plot->series[series].values[i] > 0)
                fprintf(out, "M%.1f %.1fH%.1fV%.1fH%.1fz", x_of(plot, i),
                        TOP + HEIGHT * (1 - sum_below(plot, series, i) / whole), x_of(plot, i + 1),
                        TOP + HEIGHT * (1 - sum_below(plot, series + 1, i) / whole), x_of(plot, i));
        }
        fputs("'/>", out);
    }
    end_with_values(plot, out);
}

void plot_write_key(const char *colour, const char *label, FILE *out)
{
    fprintf(out, "<span class='key'><i style='background:%s'></i>", colour);
    markup_text(label, out);
    fputs("</span>", out);
}
