/* A flame graph in SVG, with zoom, search and tooltips, alone or in a page. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* A narrower frame is not worth drawing. */
#define FLAME_LEAST_SHARE 0.0001

struct flame {
    FILE *out;
    uint64_t width; /* of its first frame, in the unit of the others */
    uint32_t rows;
    bool is_in_page;
};

struct flame_frame {
    const char *name;
    const char *figures; /* follow the name in its tooltip */
    uint32_t depth;
    uint64_t left, width;
    unsigned hue, saturation, lightness;
};

void flame_begin(const struct flame *flame, const char *caption);
/* The caller may write attributes of its own between these two. */
void flame_begin_frame(const struct flame *flame, const struct flame_frame *frame);
void flame_end_frame(const struct flame *flame, const struct flame_frame *frame);
void flame_end(const struct flame *flame);

/* For a page, after its last graph. */
extern const char flame_script[];
