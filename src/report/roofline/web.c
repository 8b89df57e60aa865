/* A roofline for a browser: the plot as SVG, and a page around it. */
#include "base/text.h"
#include "report/counts/page.h"
#include "report/markup.h"
#include "report/roofline/point.h"

static double svg_x(double intensity)
{
    return 70 + 640 * roof_across(intensity);
}

static double svg_y(const struct roof_point *point, double gflops)
{
    return 60 + 360 * fmin(fmax(roof_down(point, gflops), -0.05), 1);
}

static void write_svg_axes(const struct roof_point *point, FILE *out)
{
    for (int power = LEAST_POWER; power <= MOST_POWER; power += 2) {
        double x = svg_x(exp2(power));
        fprintf(out,
                "<path d='M%.1f 60V420' stroke='#ddd'/><text x='%.1f' y='438' "
                "text-anchor='middle'>%s%g</text>\n",
                x, x, power < 0 ? "1/" : "", exp2(abs(power)));
    }
    for (int power = (int)ceil(log2(roof_gflops_at(point, 1)));
         exp2(power + 0.5) < point->roofs->gflops; power += (int)(point->octaves / 16) + 1) {
        double y = svg_y(point, exp2(power));
        fprintf(out,
                "<path d='M70 %.1fH710' stroke='#ddd'/><text x='64' y='%.1f' "
                "text-anchor='end'>%s%g</text>\n",
                y, y + 4, power < 0 ? "1/" : "", exp2(abs(power)));
    }
    fprintf(out, "<text x='64' y='64' text-anchor='end' font-weight='bold'>%.4g</text>",
            point->roofs->gflops);
    fprintf(out,
            "<text x='390' y='460' text-anchor='middle'>FLOP/byte</text><text x='70' "
            "y='24'>GFLOP/s on %zu thread%s, %s</text>\n",
            point->roofs->threads, point->roofs->threads == 1 ? "" : "s", point->roofs->vectors);
}

static void write_plot(const struct roofline *roofline, const struct notes *notes, FILE *out)
{
    struct roof_point point = roof_point_of(roofline);
    const struct roofs *roofs = point.roofs;
    fprintf(
        out,
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 740 %zu' font-family='sans-serif' "
        "font-size='13'><rect width='100%%' height='100%%' fill='white'/>\n",
        470 + 16 * notes->list.count);
    for (size_t i = 0; i < notes->list.count; i++) {
        fprintf(out, "<text x='10' y='%zu' font-size='11'>", 478 + 16 * i);
        markup_text(notes->list.items[i].text, out);
        fputs("</text>\n", out);
    }
    write_svg_axes(&point, out);
    for (size_t i = 0; i < roofs->level_count; i++) {
        const struct roof_level *level = &roofs->levels[i];
        double start = fmax(exp2(LEAST_POWER), roof_gflops_at(&point, 1) / level->gb_s);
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

void write_roofline_svg(const struct roofline *roofline, FILE *out)
{
    struct roof_point point = roof_point_of(roofline);
    CLEANUP(notes_free) struct notes notes = {0};
    if (roofline->derived)
        notes = roof_notes(roofline, &point);
    write_plot(roofline, &notes, out);
}

static void write_roofs(const struct roofline *roofline, FILE *out)
{
    fputs("<h2>Roofs</h2>", out);
    page_table_begin((const char *[]){">threads", "roof", ">rate", "", ">working set", NULL}, out);
    for (size_t i = 0; i < (roofline->roofs[1].threads > 1 ? roofline->roofs_count : 1); i++) {
        const struct roofs *roofs = &roofline->roofs[i];
        fprintf(out, "\n<tr><td class='n'>%zu<td>peak<td class='n'>%.1f<td>GFLOP/s<td>",
                roofs->threads, roofs->gflops);
        for (size_t level = 0; level < roofs->level_count; level++)
            fprintf(out, "\n<tr><td><td>%s<td class='n'>%.1f<td>GB/s<td class='n'>%s KiB",
                    roofs->levels[level].name, roofs->levels[level].gb_s,
                    text_grouped(roofs->levels[level].bytes / 1024).text);
    }
    page_table_end(out);
}

static void write_command(const struct roofline *roofline, FILE *out)
{
    struct roof_point point = roof_point_of(roofline);
    struct roof_figure figures[MOST_ROOF_FIGURES];
    size_t count = roof_figures(roofline, &point, figures);
    CLEANUP(notes_free) struct notes notes = roof_notes(roofline, &point);
    if (point.bound)
        markup_element(out, "p class='verdict'", "%s", roof_verdict(&point).text);
    page_notes(&notes, out);
    fputs("<dl>", out);
    for (size_t i = 0; i < count; i++)
        page_fact(out, figures[i].label, "%.4g%s", figures[i].value,
                  figures[i].given ? " (given by the user)" : "");
    fputs("</dl>\n", out);
}

void write_roofline_html(const struct roofline *roofline, FILE *out)
{
    const struct derived *derived = roofline->derived;
    const char *subject = derived ? derived->counts->target : "this machine";
    page_begin(subject, out);
    markup_element(out, "h1", "Roofline of %s", subject);
    if (derived)
        write_command(roofline, out);
    fputs("<figure style='max-width:52em'>", out);
    write_plot(roofline, &(struct notes){0}, out);
    fputs("</figure>", out);
    write_roofs(roofline, out);
    if (derived) {
        write_page_counters(derived, out);
        fputs("<h2>Machine</h2>", out);
        write_page_machine(&derived->counts->machine, out);
    }
}
