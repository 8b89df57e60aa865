#include "report/roofline/point.h"

#include "base/text.h"

static double total_of(const struct roofline *roofline, const char *metric)
{
    const struct derived *derived = roofline->derived;
    return derived ? derived_named(derived, metric, derived->counts->totals) : NAN;
}

static double dram_gb_s(const struct roofs *roofs)
{
    return roofs->levels[roofs->level_count - 1].gb_s;
}

struct roof_point roof_point_of(const struct roofline *roofline)
{
    double seconds = total_of(roofline, "wall_seconds");
    struct roof_point point = {
        .roofs = &roofline->roofs[roofline->held_against],
        .flops = roofline->given_flops > 0 ? roofline->given_flops : total_of(roofline, "flops"),
        .bytes =
            roofline->given_bytes > 0 ? roofline->given_bytes : total_of(roofline, "dram_bytes"),
        .vector_ratio = total_of(roofline, "vector_ratio"),
        .roof_gflops = NAN,
        .octaves = 10};
    point.gflops = point.flops / 1e9 / seconds;
    point.gb_s = point.bytes / 1e9 / seconds;
    point.intensity = point.bytes > 0 ? point.flops / point.bytes : NAN;
    if (point.intensity > 0) {
        point.roof_gflops = fmin(point.intensity * dram_gb_s(point.roofs), point.roofs->gflops);
        point.bound = point.roof_gflops < point.roofs->gflops ? "memory" : "compute";
        point.octaves = fmin(fmax(ceil(log2(point.roofs->gflops / point.gflops)) + 1, 10), 40);
    }
    return point;
}

double roof_across(double intensity)
{
    return fmin(fmax((log2(intensity) - LEAST_POWER) / (MOST_POWER - LEAST_POWER), 0), 1);
}

double roof_gflops_at(const struct roof_point *point, double share)
{
    return point->roofs->gflops * exp2(-point->octaves * share);
}

double roof_down(const struct roof_point *point, double gflops)
{
    return log2(point->roofs->gflops / gflops) / point->octaves;
}

size_t roof_figures(const struct roofline *roofline, const struct roof_point *point,
                    struct roof_figure figures[MOST_ROOF_FIGURES])
{
    const struct counts *counts = roofline->derived->counts;
    bool flops_given = roofline->given_flops > 0;
    bool bytes_given = roofline->given_bytes > 0;
    const struct roof_figure all[] = {
        {counts->elapsed_s, "seconds", false},
        {point->gflops, "GFLOP/s", flops_given},
        {point->vector_ratio, "of the FLOPs are in vectors", false},
        {point->gb_s, bytes_given ? "GB/s" : "GB/s of DRAM, for whole sockets", bytes_given},
        {roofline->idle_gb_s, "GB/s of DRAM before it started", false},
        {point->intensity, "FLOP/byte", flops_given || bytes_given},
    };
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (!isnan(all[i].value))
            figures[count++] = all[i];
    for (size_t i = 0; i < counts->events.count && count < MOST_ROOF_FIGURES; i++) {
        const char *name = counts->events.items[i].name;
        if (text_starts_with(name, "fp-") && !isnan(counts->totals[i].value))
            figures[count++] = (struct roof_figure){counts->totals[i].value, name, false};
    }
    return count;
}

struct notes roof_notes(const struct roofline *roofline, const struct roof_point *point)
{
    struct notes notes = {0};
    ARRAY_EACH(note, roofline->derived->counts->notes.list)
        notes_set(&notes, note->topic, "%s", note->text);
    if (isnan(point->flops))
        notes_set(&notes, "flops", "its FLOPs could not be counted here: give them with --flops");
    if (isnan(point->bytes))
        notes_set(&notes, "bytes",
                  "DRAM traffic could not be counted here (it needs root, and the memory "
                  "controller's counters): give it with --bytes");
    if (fabs(log2(point->intensity)) > MOST_POWER && point->bound)
        notes_set(&notes, "edge", "its intensity lies beyond the plot, and is drawn at the edge");
    return notes;
}

struct roof_verdict roof_verdict(const struct roof_point *point)
{
    enum { FAR_BELOW_PCT = 10, FAR_ABOVE_PCT = 140 };
    struct roof_verdict verdict;
    double percent = 100 * point->gflops / point->roof_gflops;
    if (percent > FAR_ABOVE_PCT)
        text_format(verdict.text, sizeof verdict.text,
                    "It would be %s bound, but stands at %.0f%% of that roof of %.4g GFLOP/s: %s.",
                    point->bound, percent, point->roof_gflops,
                    text_equal(point->bound, "memory")
                        ? "not that many bytes can have come from DRAM"
                        : "it computes in single precision, or the FLOPs are too many");
    else if (percent < FAR_BELOW_PCT)
        text_format(verdict.text, sizeof verdict.text,
                    "It would be %s bound, but reaches only %.2g%% of that roof of %.4g GFLOP/s: "
                    "see what holds it back with `pmutop stat --topdown` or `pmutop -e off-cpu`.",
                    point->bound, percent, point->roof_gflops);
    else
        text_format(verdict.text, sizeof verdict.text,
                    "It is %s bound, at %.0f%% of its roof of %.4g GFLOP/s.", point->bound, percent,
                    point->roof_gflops);
    return verdict;
}
