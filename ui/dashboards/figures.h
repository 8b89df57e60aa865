/* The figures of the dashboards: one table for their columns and charts. The main thread. */
#pragma once

#include "base/text.h"
#include "metric/topdown.h"
#include "stat/count_table.h"
#include "ui/widgets/theme.h"

enum { MOST_FIGURES = 40, MOST_OWN_FIGURES = 6 };
enum { SLOT_RESIDENT = LIVE_SLOTS }; /* a level, and so no sum over time */

struct figure_kind {
    const char *title, *long_title;
    const char *metric; /* or NULL, for the rate of an event */
    const char *event;
    double factor;
    const char *format;   /* NULL for 1.23M */
    int width, priority;  /* of its column */
    double warm, hot;     /* from where a value stands out; descending if less is worse */
    double least_divisor; /* a ratio of fewer events says nothing */
};

/* Those that live counts can give. The first is the share of a CPU. */
struct figures {
    size_t count;
    bool has_topdown;
    struct bound_figure {
        const struct figure_kind *kind;
        struct formula formula;
        int divisor; /* the event, or -1 */
        int slot;    /* in place of a formula; or 0 */
    } list[MOST_FIGURES];
    struct figure_kind own[MOST_OWN_FIGURES]; /* the user's metrics; the list points here */
};

void figures_bind(struct figures *figures, const struct live_counts *live,
                  const struct metric_list *own);

/* These give NAN for what is not known. The share of a CPU is the mean over a row's CPUs. */
double figure_of_row(const struct bound_figure *figure, const struct count_table *count_table,
                     const struct count_row *row);
/* Spreads the last `ticks` ticks of the row at a position over `count` points. */
void figure_series(const struct bound_figure *figure, const struct count_table *count_table,
                   size_t position, size_t ticks, float *points, size_t count);

/* False if the row has no shares of the slots. */
bool figures_topdown(const struct figures *figures, const struct count_table *count_table,
                     const struct count_row *row, struct topdown *topdown);

struct number_text figure_text(const struct bound_figure *figure, double value);
enum style figure_style(const struct bound_figure *figure, double value);
