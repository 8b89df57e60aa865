/* Where a command stands under the roofs, for the writers of a roofline. One thread. */
#pragma once

#include "report/roofline/roofline.h"

/* Of two, at the ends of the axis of FLOP/byte. */
enum { LEAST_POWER = -8, MOST_POWER = 8 };

/* What is not known is NAN. */
struct roof_point {
    const struct roofs *roofs; /* that it is held against */
    double flops, bytes, gflops, gb_s, intensity, vector_ratio, roof_gflops;
    double octaves;    /* that the axis of GFLOP/s spans */
    const char *bound; /* "memory", "compute" or NULL */
};

struct roof_point roof_point_of(const struct roofline *roofline);

/* From 0 to 1 along the axes, which are logarithmic, and back. */
double roof_across(double intensity);
double roof_down(const struct roof_point *point, double gflops);
double roof_gflops_at(const struct roof_point *point, double share);

/* These three need a command. */
enum { MOST_ROOF_FIGURES = 16 };
struct roof_figure {
    double value;
    const char *label;
    bool given; /* by the user */
};
size_t roof_figures(const struct roofline *roofline, const struct roof_point *point,
                    struct roof_figure figures[MOST_ROOF_FIGURES]);
/* The caller frees them. */
struct notes roof_notes(const struct roofline *roofline, const struct roof_point *point);

struct roof_verdict {
    char text[256];
};
/* For a point that has a bound. */
struct roof_verdict roof_verdict(const struct roof_point *point);
