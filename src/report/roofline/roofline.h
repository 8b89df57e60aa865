/* A program under this machine's roofs, as text, JSON, SVG or a page. One thread. */
#pragma once

#include <stdio.h>

#include "metric/derived.h"
#include "roof/roofs.h"

struct roofline {
    struct roofs roofs[3]; /* for one thread, for all, and for as many as the command kept busy */
    size_t roofs_count, held_against;
    const struct derived *derived;   /* the command's counts; NULL without one */
    double given_flops, given_bytes; /* by the user; else 0 */
    double idle_gb_s;                /* of DRAM, before the command; or NAN */
};

void write_roofline_text(const struct roofline *roofline, FILE *out);
void write_roofline_json(const struct roofline *roofline, FILE *out);
void write_roofline_svg(const struct roofline *roofline, FILE *out);
void write_roofline_html(const struct roofline *roofline, FILE *out);
