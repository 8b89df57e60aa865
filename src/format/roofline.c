#include "format/roofline.h"

#include "format/json_values.h"

enum { COLUMNS = 65, LINES = 16, LEAST_POWER = -8, MOST_POWER = 8 };

/* What is not known is NAN. */
struct point {
    const struct roofs *roofs; /* that it is held against */
    double flops, bytes, gflops, gb_s, intensity, vector_ratio, roof_gflops;
    const char *bound; /* "memory", "compute" or NULL */
};

static double total_of(const struct roofline *roofline, const char *metric)
{
    const struct derived *derived = roofline->derived;
    return derived ? derived_named(derived, metric, derived->counts->totals) : NAN;
}

static double dram_gb_s(const struct roofs *roofs)
{
    return roofs->levels[roofs->level_count - 1].gb_s;
}

static struct point point_of(const struct roofline *roofline)
{
    double seconds = total_of(roofline, "wall_seconds");
    struct point point = {.roofs = &roofline->roofs[!(total_of(roofline, "cpus_utilized") < 1.2)],
                          .flops = roofline->given_flops > 0 ? roofline->given_flops
                                                             : total_of(roofline, "flops"),
                          .bytes = roofline->given_bytes > 0 ? roofline->given_bytes
                                                             : total_of(roofline, "dram_bytes"),
                          .vector_ratio = total_of(roofline, "vector_ratio"),
                          .roof_gflops = NAN};
    point.gflops = point.flops / 1e9 / seconds;
    point.gb_s = point.bytes / 1e9 / seconds;
    point.intensity = point.bytes > 0 ? point.flops / point.bytes : NAN;
    if (point.intensity > 0) {
        point.roof_gflops = fmin(point.intensity * dram_gb_s(point.roofs), point.roofs->gflops);
        point.bound = point.roof_gflops < point.roofs->gflops ? "memory" : "compute";
    }
    return point;
}

/* From 0 to 1 along the axes, which are logarithmic. */
static double across(double intensity)
{
    return fmin(fmax((log2(intensity) - LEAST_POWER) / (MOST_POWER - LEAST_POWER), 0), 1);
}

static double gflops_at(const struct point *point, double share)
{
    return point->roofs->gflops * exp2(-10 * share);
}

static double down(const struct point *point, double gflops)
{
    return log2(point->roofs->gflops / gflops) / 10;
}

static void write_plot(const struct point *point, FILE *out)
{
    const struct roofs *roofs = point->roofs;
    char cells[LINES][COLUMNS];
    memset(cells, ' ', sizeof cells);
    for (size_t level = 0; level < roofs->level_count; level++) {
        for (int x = 0; x < COLUMNS; x++) {
            double intensity = exp2(LEAST_POWER + x * (MOST_POWER - LEAST_POWER) / (COLUMNS - 1.0));
            double gflops = fmin(intensity * roofs->levels[level].gb_s, roofs->gflops);
            long y = lround(down(point, gflops) * (LINES - 1));
            const char *name = roofs->levels[level].name;
            if (y >= 0 && y < LINES)
                cells[y][x] = *(!y ? "=" : name + (*name == 'L'));
        }
    }
    if (point->bound)
        cells[lround(fmin(fmax(down(point, point->gflops), 0), 1) * (LINES - 1))]
             [lround(across(point->intensity) * (COLUMNS - 1))] = '@';
    fprintf(out, "\n GFLOP/s on %zu thread%s (1 2 3: caches, D: DRAM, =: peak%s)\n", roofs->threads,
            roofs->threads == 1 ? "" : "s", point->bound ? ", @: the command" : "");
    for (int y = 0; y < LINES; y++) {
        int length = COLUMNS;
        while (length && cells[y][length - 1] == ' ')
            length--;
        if (y % 3)
            fprintf(out, "%9s |%.*s\n", "", length, cells[y]);
        else
            fprintf(out, "%9.4g +%.*s\n", gflops_at(point, y / (LINES - 1.0)), length, cells[y]);
    }
    fputs("           +---------------+---------------+---------------+---------------+\n"
          "         1/256            1/16             1               16   FLOP/byte 256\n",
          out);
}

static void write_figure(double value, const char *label, bool given, FILE *out)
{
    if (!isnan(value))
        fprintf(out, " %12.4g %s%s\n", value, label, given ? " (given by the user)" : "");
}

static void write_command(const struct roofline *roofline, const struct point *point, FILE *out)
{
    const struct counts *counts = roofline->derived->counts;
    bool flops_given = roofline->given_flops > 0;
    bool bytes_given = roofline->given_bytes > 0;
    fputs("\n The command:\n", out);
    write_figure(counts->elapsed_s, "seconds", false, out);
    write_figure(point->gflops, "GFLOP/s", flops_given, out);
    for (size_t i = 0; i < counts->events.count; i++)
        if (text_starts_with(counts->events.items[i].name, "fp-"))
            write_figure(counts->totals[i].value, counts->events.items[i].name, false, out);
    write_figure(point->vector_ratio, "of the FLOPs are in vectors", false, out);
    write_figure(point->gb_s, bytes_given ? "GB/s" : "GB/s of DRAM, for whole sockets", bytes_given,
                 out);
    write_figure(roofline->idle_gb_s, "GB/s of DRAM before it started", false, out);
    write_figure(point->intensity, "FLOP/byte", flops_given || bytes_given, out);
    if (isnan(point->flops))
        fputs(" Its FLOPs could not be counted here: give them with --flops.\n", out);
    if (isnan(point->bytes))
        fputs(" DRAM traffic could not be counted here (it needs root, and the memory\n"
              " controller's counters): give it with --bytes.\n",
              out);
    if (point->bound)
        fprintf(out, " It is %s bound, at %.0f%% of its roof of %.4g GFLOP/s.\n", point->bound,
                100 * point->gflops / point->roof_gflops, point->roof_gflops);
}

void write_roofline_text(const struct roofline *roofline, FILE *out)
{
    struct point point = point_of(roofline);
    fprintf(out, "\n Roofs, with %s vectors of doubles:\n", roofline->roofs->vectors);
    for (size_t i = 0; i < (roofline->roofs[1].threads > 1 ? 2U : 1U); i++) {
        const struct roofs *roofs = &roofline->roofs[i];
        fprintf(out, " %3zu thread%s %7.1f GFLOP/s; GB/s:", roofs->threads, i ? "s" : " ",
                roofs->gflops);
        for (size_t level = 0; level < roofs->level_count; level++)
            fprintf(out, "  %s %6.1f", roofs->levels[level].name, roofs->levels[level].gb_s);
        fputc('\n', out);
    }
    write_plot(&point, out);
    if (roofline->derived)
        write_command(roofline, &point, out);
}

static json_t *optional_number(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

static json_t *describe_command(const struct roofline *roofline)
{
    struct point point = point_of(roofline);
    return json_pack(
        "{so sb so sb so so so so so so so ss? so}", "flops", optional_number(point.flops),
        "flops_given", roofline->given_flops > 0, "bytes", optional_number(point.bytes),
        "bytes_given", roofline->given_bytes > 0, "gflops", optional_number(point.gflops), "gb_s",
        optional_number(point.gb_s), "idle_gb_s", optional_number(roofline->idle_gb_s),
        "flops_per_byte", optional_number(point.intensity), "vector_ratio",
        optional_number(point.vector_ratio), "roof_threads", json_count(point.roofs->threads),
        "roof_gflops", optional_number(point.roof_gflops), "bound", point.bound, "counts",
        derived_to_json(roofline->derived));
}

void write_roofline_json(const struct roofline *roofline, FILE *out)
{
    json_t *list = json_array();
    for (const struct roofs *roofs = roofline->roofs; roofs < roofline->roofs + 2; roofs++) {
        json_t *levels = json_array();
        for (const struct roof_level *level = roofs->levels;
             level < roofs->levels + roofs->level_count; level++)
            json_array_append_new(levels, json_pack("{ss so sf}", "name", level->name, "bytes",
                                                    json_count(level->bytes), "gb_s", level->gb_s));
        json_array_append_new(list, json_pack("{so sf so}", "threads", json_count(roofs->threads),
                                              "gflops", roofs->gflops, "levels", levels));
    }
    json_write_document(json_pack("{si ss so so}", "schema", 1, "vectors", roofline->roofs->vectors,
                                  "roofs", list, "command",
                                  roofline->derived ? describe_command(roofline) : json_null()),
                        out);
}

static double svg_x(double intensity)
{
    return 70 + 640 * across(intensity);
}

static double svg_y(const struct point *point, double gflops)
{
    return 60 + 360 * fmin(fmax(down(point, gflops), -0.05), 1);
}

static void write_svg_axes(const struct point *point, FILE *out)
{
    for (int power = LEAST_POWER; power <= MOST_POWER; power += 2) {
        double x = svg_x(exp2(power));
        fprintf(out,
                "<path d='M%.1f 60V420' stroke='#ddd'/><text x='%.1f' y='438' "
                "text-anchor='middle'>%s%g</text>\n",
                x, x, power < 0 ? "1/" : "", exp2(abs(power)));
    }
    for (int line = 0; line <= 5; line++)
        fprintf(out,
                "<path d='M70 %dH710' stroke='#ddd'/><text x='64' y='%d' "
                "text-anchor='end'>%.4g</text>\n",
                60 + 72 * line, 64 + 72 * line, gflops_at(point, line / 5.0));
    fprintf(out,
            "<text x='390' y='460' text-anchor='middle'>FLOP/byte</text><text x='70' "
            "y='24'>GFLOP/s on %zu thread%s, %s</text>\n",
            point->roofs->threads, point->roofs->threads == 1 ? "" : "s", point->roofs->vectors);
}

void write_roofline_svg(const struct roofline *roofline, FILE *out)
{
    struct point point = point_of(roofline);
    const struct roofs *roofs = point.roofs;
    fputs("<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 740 470' font-family='sans-serif' "
          "font-size='13'><rect width='740' height='470' fill='white'/>\n",
          out);
    write_svg_axes(&point, out);
    for (size_t i = 0; i < roofs->level_count; i++) {
        const struct roof_level *level = &roofs->levels[i];
        double start = fmax(exp2(LEAST_POWER), gflops_at(&point, 1) / level->gb_s);
        fprintf(out,
                "<g color='hsl(%zu,70%%,38%%)'><path d='M%.1f %.1fL%.1f 60H710' fill='none' "
                "stroke='currentColor' stroke-width='2'/><text x='700' y='%zu' text-anchor='end' "
                "fill='currentColor'>%s %.1f GB/s</text></g>\n",
                70 * i + 20, svg_x(start), svg_y(&point, start * level->gb_s),
                svg_x(roofs->gflops / level->gb_s), 356 + 18 * i, level->name, level->gb_s);
    }
    if (point.bound)
        fprintf(out,
                "<circle cx='%.1f' cy='%.1f' r='5'/><text x='70' y='42'>The command: %.4g GFLOP/s "
                "at %.3g FLOP/byte, %s bound%s</text>\n",
                svg_x(point.intensity), svg_y(&point, point.gflops), point.gflops, point.intensity,
                point.bound,
                roofline->given_flops + roofline->given_bytes > 0 ? " (given by the user)" : "");
    fputs("</svg>\n", out);
}
