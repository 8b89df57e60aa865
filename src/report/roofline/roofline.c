#include "report/roofline/roofline.h"

#include "base/text.h"
#include "report/json_values.h"
#include "report/roofline/point.h"

enum { COLUMNS = 65, LINES = 16 };

static void write_plot(const struct roof_point *point, FILE *out)
{
    const struct roofs *roofs = point->roofs;
    char cells[LINES][COLUMNS];
    memset(cells, ' ', sizeof cells);
    for (size_t level = 0; level < roofs->level_count; level++) {
        for (int x = 0; x < COLUMNS; x++) {
            double intensity = exp2(LEAST_POWER + x * (MOST_POWER - LEAST_POWER) / (COLUMNS - 1.0));
            double gflops = fmin(intensity * roofs->levels[level].gb_s, roofs->gflops);
            long y = lround(roof_down(point, gflops) * (LINES - 1));
            const char *name = roofs->levels[level].name;
            if (y >= 0 && y < LINES)
                cells[y][x] = *(!y ? "=" : name + (*name == 'L'));
        }
    }
    if (point->bound)
        cells[lround(fmin(fmax(roof_down(point, point->gflops), 0), 1) * (LINES - 1))]
             [lround(roof_across(point->intensity) * (COLUMNS - 1))] = '@';
    fprintf(out, "\n GFLOP/s on %zu thread%s (1 2 3: caches, D: DRAM, =: peak%s)\n", roofs->threads,
            roofs->threads == 1 ? "" : "s", point->bound ? ", @: the command" : "");
    for (int y = 0; y < LINES; y++) {
        int length = COLUMNS;
        while (length && cells[y][length - 1] == ' ')
            length--;
        if (y % 3)
            fprintf(out, "%9s |%.*s\n", "", length, cells[y]);
        else
            fprintf(out, "%9.4g +%.*s\n", roof_gflops_at(point, y / (LINES - 1.0)), length,
                    cells[y]);
    }
    fputs("           +---------------+---------------+---------------+---------------+\n"
          "         1/256            1/16             1               16   FLOP/byte 256\n",
          out);
}

static void write_command(const struct roofline *roofline, const struct roof_point *point,
                          FILE *out)
{
    struct roof_figure figures[MOST_ROOF_FIGURES];
    size_t count = roof_figures(roofline, point, figures);
    fputs("\n The command:\n", out);
    for (size_t i = 0; i < count; i++)
        fprintf(out, " %12.4g %s%s\n", figures[i].value, figures[i].label,
                figures[i].given ? " (given by the user)" : "");
    CLEANUP(notes_free) struct notes notes = roof_notes(roofline, point);
    ARRAY_EACH(note, notes.list) {
        AUTO_FREE char *safe = text_escape(note->text, TEXT_PRINTABLE);
        fprintf(out, " note: %s\n", safe);
    }
    if (point->bound)
        fprintf(out, " %s\n", roof_verdict(point).text);
}

void write_roofline_text(const struct roofline *roofline, FILE *out)
{
    struct roof_point point = roof_point_of(roofline);
    fprintf(out, "\n Roofs, with %s vectors of doubles:\n", roofline->roofs->vectors);
    for (size_t i = 0; i < (roofline->roofs[1].threads > 1 ? roofline->roofs_count : 1); i++) {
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
    struct roof_point point = roof_point_of(roofline);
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
    for (const struct roofs *roofs = roofline->roofs;
         roofs < roofline->roofs + roofline->roofs_count; roofs++) {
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
