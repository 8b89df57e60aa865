#include "ui/dashboards/figures.h"

#include "metric/planning.h"

#define NEVER INFINITY, INFINITY

/* clang-format off */
static const struct figure_kind kinds[] = {
    {"CPU%",    "CPU",            "cpus_utilized",    NULL, 100, "%.1f",   6, 1, 30, 80, 0},
    {"cycles",  "cycles/s",       NULL, "cycles",             1, NULL,     7, 6, NEVER, 0},
    {"instr",   "instructions/s", NULL, "instructions",       1, NULL,     6, 7, NEVER, 0},
    {"IPC",     "IPC",            "ins_per_cycle",    NULL,   1, "%.2f",   4, 2, 0.7, 0.3, 1e4},
    {"GHz",     "GHz while busy", "ghz",              NULL,   1, "%.2f",   4, 9, NEVER, 1e7},
    {"cache-m", "cache misses",   "cache_miss_pct",   NULL,   1, "%.1f%%", 8, 3, 20, 50, 1e3},
    {"MPKI",    "misses/1k instr",
                           "cache_misses_per_1k_ins", NULL,   1, "%.1f",   5, 6, 5, 20, 1e4},
    {"br-miss", "branch misses",  "branch_miss_pct",  NULL,   1, "%.1f%%", 8, 3, 3, 10, 1e3},
    {"faults",  "faults/s",       NULL, "page-faults",        1, NULL,     7, 3, 1e4, 1e5, 0},
    {"major",   "major faults/s", NULL, "major-faults",       1, NULL,     6, 9, 1, 100, 0},
    {"switch",  "switches/s",     NULL, "context-switches",   1, NULL,     7, 4, 5e3, 5e4, 0},
    {"migr",    "migrations/s",   NULL, "cpu-migrations",     1, NULL,     5, 7, 500, 5e3, 0},
    {"retire", "retiring", "retiring_pct",
        NULL, 1, "%.0f%%", 6, 3, NEVER, 0},
    {"spec", "bad speculation", "bad_speculation_pct",
        NULL, 1, "%.0f%%", 6, 3, 15, 30, 0},
    {"front", "frontend bound", "frontend_bound_pct",
        NULL, 1, "%.0f%%", 6, 3, 25, 50, 0},
    {"back", "backend bound", "backend_bound_pct",
        NULL, 1, "%.0f%%", 6, 3, 40, 70, 0},
    {"E-retire", "E-core retiring", "ecore_retiring_pct",
        NULL, 1, "%.0f%%", 8, 3, NEVER, 0},
    {"E-spec", "E-core bad speculation", "ecore_bad_speculation_pct",
        NULL, 1, "%.0f%%", 8, 3, 15, 30, 0},
    {"E-front", "E-core frontend bound", "ecore_frontend_bound_pct",
        NULL, 1, "%.0f%%", 8, 3, 25, 50, 0},
    {"E-back", "E-core backend bound", "ecore_backend_bound_pct",
        NULL, 1, "%.0f%%", 8, 3, 40, 70, 0},
    {"SMT", "SMT contention", "smt_contention_pct", NULL, 1, "%.0f%%", 4, 6, NEVER, 0},
    {"heavy", "heavy operations", "heavy_operations_pct", NULL, 1, "%.0f%%", 6, 8, NEVER, 0},
    {"mispred", "mispredicts", "branch_mispredicts_pct", NULL, 1, "%.0f%%", 7, 7, 15, 30, 0},
    {"fetch", "fetch latency", "fetch_latency_pct", NULL, 1, "%.0f%%", 6, 7, 25, 50, 0},
    {"memory", "memory bound", "memory_bound_pct", NULL, 1, "%.0f%%", 7, 4, 30, 60, 0},
};

static const struct {
    struct figure_kind kind;
    int slot;
} vitals[] = {
    {{"queue%", "waiting for a CPU", NULL, NULL, 1e-7, "%.1f", 7, 4, 10, 40, 0}, SLOT_QUEUED},
    {{"RSS",    "resident bytes",    NULL, NULL,    1, NULL,   5, 2, NEVER,  0}, SLOT_RESIDENT},
    {{"growth", "resident growth/s", NULL, NULL,    1, NULL,   7, 3, NEVER,  0}, SLOT_GROWTH},
    {{"read",   "bytes read/s",      NULL, NULL,    1, NULL,   5, 5, NEVER,  0}, SLOT_READ},
    {{"write",  "bytes written/s",   NULL, NULL,    1, NULL,   6, 5, NEVER,  0}, SLOT_WRITTEN},
};
/* clang-format on */

static bool bind(struct bound_figure *figure, const struct input_list *inputs,
                 const struct metric_list *own)
{
    const struct figure_kind *kind = figure->kind;
    char text[64];
    struct metric rate = {.recipes = {text}};
    struct error error;
    text_format(text, sizeof text, "%s / elapsed_s", kind->metric ? "0" : kind->event);
    const struct metric *metric = kind->metric ? metric_named(own, kind->metric) : &rate;
    for (unsigned levels = LEVELS_BOTH; levels; levels--) {
        int events = 0;
        bool usable = input_list_bind(inputs, own, metric, levels, &figure->formula, &error);
        FORMULA_EACH(step, &figure->formula, STEP_EVENT) {
            usable &= inputs->list.items[step->index].usable;
            figure->divisor = events++ ? (int)step->index : -1;
        }
        FORMULA_EACH(step, &figure->formula, STEP_FACT)
            usable &= step->index == FACT_ELAPSED_S;
        if (usable)
            return true;
    }
    return false;
}

void figures_bind(struct figures *figures, const struct live_counts *live,
                  const struct metric_list *own)
{
    CLEANUP(input_list_free) struct input_list inputs = plan_inputs(&live->plan);
    inputs.list.items[SLOT_CLOCK].usable = true; /* /proc/stat stands in for it */
    figures->count = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        figures->list[figures->count] = (struct bound_figure){&kinds[i], .divisor = -1};
        figures->count += bind(&figures->list[figures->count], &inputs, NULL);
    }
    for (size_t i = 0, taken = 0; i < own->list.count && taken < MOST_OWN_FIGURES; i++) {
        const char *name = own->list.items[i].name;
        int width = (int)MIN(MAX(strlen(name) + 1, 8), 20);
        figures->own[taken] =
            (struct figure_kind){name, name, name, NULL, 1, "%.3g", width, 2, NEVER, 0};
        figures->list[figures->count] = (struct bound_figure){&figures->own[taken], .divisor = -1};
        bool bound = bind(&figures->list[figures->count], &inputs, own);
        figures->count += bound;
        taken += bound;
    }
    figures->has_topdown =
        figures->count > 1 && text_ends_with(figures->list[1].kind->long_title, "retiring");
    for (size_t i = 0; !live->request.by_cpu && !figures->has_topdown && i < COUNT_OF(vitals); i++)
        figures->list[figures->count++] =
            (struct bound_figure){&vitals[i].kind, .divisor = -1, .slot = vitals[i].slot};
}

static double value_of(const struct bound_figure *figure, const struct count_table *count_table,
                       const struct count_row *row, const double *values, double seconds)
{
    double facts[FACT_COUNT] = {[FACT_ELAPSED_S] = seconds};
    if (!(seconds > 0) ||
        (figure->divisor >= 0 && values[figure->divisor] < figure->kind->least_divisor))
        return NAN;
    if (figure->slot == SLOT_RESIDENT)
        return row->state ? values[SLOT_RESIDENT] : NAN;
    if (figure->slot)
        return figure->kind->factor * values[figure->slot] / seconds;
    double scaled[LIVE_EVENTS];
    for (size_t i = 0; i < LIVE_EVENTS; i++) {
        double scale = count_table->live->plan.events.items[i].event.scale;
        scaled[i] = scale > 0 ? scale * values[i] : values[i];
    }
    double value = figure->kind->factor * formula_value(&figure->formula, scaled, facts);
    return figure->kind == kinds && count_table->live->request.by_cpu ? value / row->members
                                                                      : value;
}

double figure_of_row(const struct bound_figure *figure, const struct count_table *count_table,
                     const struct count_row *row)
{
    double values[LIVE_SLOTS + 1] = {[SLOT_RESIDENT] = row->resident_bytes};
    for (size_t i = 0; i < LIVE_SLOTS; i++)
        values[i] = tally_value(&row->tallies[i]);
    return value_of(figure, count_table, row, values, count_table->seconds);
}

static double metric_of_row(const struct figures *figures, const char *metric,
                            const struct count_table *count_table, const struct count_row *row)
{
    for (size_t i = 0; i < figures->count; i++)
        if (figures->list[i].kind->metric && text_equal(figures->list[i].kind->metric, metric))
            return figure_of_row(&figures->list[i], count_table, row);
    return NAN;
}

bool figures_topdown(const struct figures *figures, const struct count_table *count_table,
                     const struct count_row *row, struct topdown *topdown)
{
    for (int ecores = 0; ecores <= 1; ecores++) {
        for (size_t i = 0; i < TOPDOWN_SHARES; i++) {
            const struct topdown_kind *kind = &topdown_kinds[i];
            topdown->pct[i] = metric_of_row(figures, ecores ? kind->ecore_metric : kind->metric,
                                            count_table, row);
            topdown->detail_pct[i] =
                ecores ? NAN : metric_of_row(figures, kind->detail_metric, count_table, row);
        }
        if (topdown_is_whole(topdown))
            return true;
    }
    return false;
}

void figure_series(const struct bound_figure *figure, const struct count_table *count_table,
                   size_t position, size_t ticks, float *points, size_t count)
{
    float all[HISTORY_TICKS][LIVE_SLOTS];
    count_table_ticks(count_table, position, all);
    for (size_t point = 0; point < count; point++) {
        size_t first = HISTORY_TICKS - ticks + point * ticks / count;
        size_t end = MAX(HISTORY_TICKS - ticks + (point + 1) * ticks / count, first + 1);
        double values[LIVE_SLOTS + 1] = {[SLOT_RESIDENT] =
                                             count_table->rows.items[position]->resident_bytes};
        double seconds = 0;
        for (size_t tick = end; tick < HISTORY_TICKS; tick++)
            values[SLOT_RESIDENT] -= all[tick][SLOT_GROWTH];
        for (size_t tick = first; tick < end; tick++) {
            seconds += count_table->live->tick_s[tick];
            for (size_t i = 0; i < LIVE_SLOTS; i++)
                values[i] += all[tick][i];
        }
        points[point] = (float)value_of(figure, count_table, count_table->rows.items[position],
                                        values, seconds);
        if (points[point] < 0) /* a chart has no room below its floor */
            points[point] = 0;
    }
}

struct number_text figure_text(const struct bound_figure *figure, double value)
{
    struct number_text number = {"-"};
    const char *format = figure->kind->format;
    if (isnan(value))
        return number;
    if (figure->slot == SLOT_GROWTH && value != 0) {
        text_format(number.text, sizeof number.text, "%c%s", value < 0 ? '-' : '+',
                    text_compact(fabs(value)).text);
        return number;
    }
    if (!format && (value == 0 || value >= 0.95))
        return text_compact(value);
    text_format(number.text, sizeof number.text, format ? format : "%.1f", value);
    if (value >= 10 && (int)strlen(number.text) > figure->kind->width)
        return text_compact(value);
    return number;
}

enum style figure_style(const struct bound_figure *figure, double value)
{
    const struct figure_kind *kind = figure->kind;
    double sign = kind->hot < kind->warm ? -1 : 1;
    if (!(value > 0))
        return STYLE_FAINT;
    return sign * value >= sign * kind->hot    ? STYLE_HOT
           : sign * value >= sign * kind->warm ? STYLE_WARM
                                               : STYLE_PLAIN;
}
