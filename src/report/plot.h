/* Plots over time for a page, as inline SVG. Any thread. */
#pragma once

#include <stdio.h>

enum { PLOT_MOST_LINES = 8 };

struct plot_series {
    char label[96];
    const char *colour; /* or NULL for the next one */
    double *values;     /* one for each stretch; NAN where there is none */
};

struct plot {
    const char *title, *unit;
    size_t stretches;
    const double *edges_s; /* one more than there are stretches */
    size_t series_count;
    const struct plot_series *series;
};

/* A line for each series, or a row of a heat map if they are too many. Nothing without a value. */
void plot_write(const struct plot *plot, FILE *out);
/* The series are percentages of one whole. */
void plot_write_stacked(const struct plot *plot, FILE *out);
void plot_write_key(const char *colour, const char *label, FILE *out);
