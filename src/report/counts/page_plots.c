/* The plots of a page: each metric, event and top-down over time, for the whole or for its parts.
 */
#include "base/text.h"
#include "metric/cpu_events.h"
#include "report/counts/page.h"
#include "report/markup.h"
#include "report/plot.h"

enum { MOST_STACKED_PARTS = 16 };

/* The whole, or one of its parts. */
struct subject {
    struct part_label label;
    const struct count *rows[TIMELINE_MOST_POINTS]; /* NULL where it was not there */
    double values[TIMELINE_MOST_POINTS];            /* of the plot at hand */
};

struct plotter {
    const struct count_timeline *run;
    const struct derived *whole;
    double edges_s[TIMELINE_MOST_POINTS + 1];
    ARRAY(struct subject) subjects; /* the whole comes first */
};

static void plotter_free(struct plotter *plotter)
{
    ARRAY_FREE(plotter->subjects);
}

static void add_subject(struct plotter *plotter, const struct counts_part *part)
{
    const struct count_timeline *run = plotter->run;
    ARRAY_EXTEND(plotter->subjects, plotter->subjects.count + 1);
    struct subject *subject = &ARRAY_LAST(plotter->subjects);
    subject->label = part ? counts_part_label(run->sum.split, part) : (struct part_label){"all"};
    for (size_t i = 0; i < run->points.count; i++)
        subject->rows[i] =
            part ? count_timeline_row(&run->points.items[i], part) : run->points.items[i].totals;
}

/* By the first event that it has. */
static double weight_of(const struct counts *counts, const struct counts_part *part)
{
    for (size_t i = 0; i < counts->events.count; i++)
        if (!isnan(part->own[i].value))
            return part->own[i].value;
    return -1;
}

/* Every CPU, but of tasks only as many as can be told apart. */
static void add_parts(struct plotter *plotter)
{
    const struct counts *sum = &plotter->run->sum;
    bool are_tasks = sum->split >= SPLIT_THREAD;
    AUTO_FREE bool *taken = memory_zeroed(sum->parts.count + 1, sizeof *taken);
    for (size_t count = 0; count < MIN(sum->parts.count, are_tasks ? PLOT_MOST_LINES : SIZE_MAX);
         count++) {
        size_t best = are_tasks ? SIZE_MAX : count;
        for (size_t i = 0; are_tasks && i < sum->parts.count; i++)
            if (!taken[i] && (best == SIZE_MAX || weight_of(sum, &sum->parts.items[i]) >
                                                      weight_of(sum, &sum->parts.items[best])))
                best = i;
        taken[best] = true;
        add_subject(plotter, &sum->parts.items[best]);
    }
}

/* The run's formulas, over one of its stretches. */
static struct derived derived_at(const struct plotter *plotter, size_t point)
{
    struct derived derived = *plotter->whole;
    derived.counts = &plotter->run->points.items[point];
    return derived;
}

static bool has_values(const struct plotter *plotter, const struct subject *subject)
{
    for (size_t i = 0; i < plotter->run->points.count; i++)
        if (isfinite(subject->values[i]))
            return true;
    return false;
}

/* The parts, or else the whole, as for energy beside processes. */
static void write_values(const struct plotter *plotter, const char *title, const char *unit,
                         FILE *out)
{
    AUTO_FREE struct plot_series *series = memory_zeroed(plotter->subjects.count, sizeof *series);
    size_t count = 0;
    bool by_part = false;
    for (size_t i = 1; i < plotter->subjects.count; i++)
        by_part |= has_values(plotter, &plotter->subjects.items[i]);
    for (size_t i = by_part; i < (by_part ? plotter->subjects.count : 1); i++, count++) {
        text_copy(series[count].label, sizeof series->label, plotter->subjects.items[i].label.text);
        series[count].values = plotter->subjects.items[i].values;
    }
    plot_write(
        &(struct plot){title, unit, plotter->run->points.count, plotter->edges_s, count, series},
        out);
}

static void plot_metric(struct plotter *plotter, const struct bound_metric *bound, FILE *out)
{
    for (size_t i = 0; i < plotter->run->points.count; i++) {
        struct derived derived = derived_at(plotter, i);
        ARRAY_EACH(subject, plotter->subjects)
            subject->values[i] =
                subject->rows[i] ? derived_value(&derived, bound, subject->rows[i]) : NAN;
    }
    write_values(plotter, bound->metric->name, bound->metric->label, out);
}

static void plot_event(struct plotter *plotter, size_t index, FILE *out)
{
    const struct counts_event *event = &plotter->run->sum.events.items[index];
    const char *unit = "";
    char rate[64];
    for (size_t i = 0; i < plotter->run->points.count; i++) {
        ARRAY_EACH(subject, plotter->subjects) {
            double value = subject->rows[i] ? subject->rows[i][index].value : NAN;
            subject->values[i] = counts_shown_value(event, value, &unit) /
                                 (plotter->edges_s[i + 1] - plotter->edges_s[i]);
        }
    }
    text_format(rate, sizeof rate, "%s%sa second", unit, unit[0] ? " " : "");
    write_values(plotter, event->name, rate, out);
}

static void plot_topdown(const struct plotter *plotter, const struct subject *subject, bool ecores,
                         FILE *out)
{
    double values[TOPDOWN_SHARES][TIMELINE_MOST_POINTS];
    struct plot_series series[TOPDOWN_SHARES];
    size_t shares = SMT_SIBLING;
    char title[256];
    for (size_t i = 0; i < plotter->run->points.count; i++) {
        struct derived derived = derived_at(plotter, i);
        struct topdown topdown;
        bool known =
            subject->rows[i] && derived_topdown(&derived, subject->rows[i], ecores, &topdown);
        for (size_t share = 0; share < TOPDOWN_SHARES; share++)
            values[share][i] = known ? topdown.pct[share] : NAN;
        shares = isnan(values[SMT_SIBLING][i]) ? shares : TOPDOWN_SHARES;
    }
    for (size_t share = 0; share < TOPDOWN_SHARES; share++) {
        series[share] = (struct plot_series){"", topdown_colours[share], values[share]};
        text_copy(series[share].label, sizeof series->label, topdown_kinds[share].title);
    }
    text_format(title, sizeof title, "top-down, %s%s", subject->label.text,
                ecores ? ", E-cores" : "");
    plot_write_stacked(&(struct plot){title, "% of slots", plotter->run->points.count,
                                      plotter->edges_s, shares, series},
                       out);
}

static bool is_plotted(const struct derived *whole, const struct bound_metric *bound,
                       bool all_stacked)
{
    if (text_equal(bound->metric->group, "topdown"))
        return !all_stacked && derived_is_foremost(whole, bound);
    /* On a whole CPU the clock runs while it is idle too, and so says nothing. */
    if (text_equal(bound->metric->name, "cpus_utilized") && !bound->chosen &&
        whole->counts->events.count > 1 && whole->counts->split < SPLIT_THREAD &&
        text_starts_with(whole->counts->target, "whole "))
        return false;
    return derived_is_headline(whole, bound);
}

static void write_heading(const struct plotter *plotter, FILE *out)
{
    const struct count_timeline *run = plotter->run;
    size_t parts = plotter->subjects.count - 1;
    markup_element(out, "h2", "Over time%s%s", parts ? ", by " : "",
                   parts ? counts_split_name(run->sum.split) : "");
    if (parts < run->sum.parts.count)
        markup_element(out, "p class='faint'", "The %zu heaviest of %zu are drawn.", parts,
                       run->sum.parts.count);
    if (run->halvings)
        markup_element(out, "p class='faint'", "Each step is the mean of %zu intervals.",
                       (size_t)1 << run->halvings);
}

void write_page_plots(const struct count_timeline *run, const struct derived *whole, FILE *out)
{
    CLEANUP(plotter_free) struct plotter plotter = {.run = run, .whole = whole};
    plotter.edges_s[0] = fmax(run->points.items->time_s - run->points.items->elapsed_s, 0);
    for (size_t i = 0; i < run->points.count; i++)
        plotter.edges_s[i + 1] = run->points.items[i].time_s;
    add_subject(&plotter, NULL);
    add_parts(&plotter);
    write_heading(&plotter, out);
    fputs("<div class='plots'>\n", out);
    size_t stacked = plotter.subjects.count > MOST_STACKED_PARTS + 1 ? 1 : plotter.subjects.count;
    for (size_t i = 0; i < 2 * stacked; i++)
        plot_topdown(&plotter, &plotter.subjects.items[i / 2], i % 2, out);
    ARRAY_EACH(bound, whole->metrics) {
        if (is_plotted(whole, bound, stacked == plotter.subjects.count))
            plot_metric(&plotter, bound, out);
    }
    for (size_t i = 0; i < run->sum.events.count; i++)
        if (!cpu_event_is_known(run->sum.events.items[i].name) && /* metrics say what those do */
            !metric_event_is(run->sum.events.items[i].name, "task-clock"))
            plot_event(&plotter, i, out);
    fputs("</div>\n", out);
}
