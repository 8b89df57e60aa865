/* The sections of a text report that tell more than counts: the machine, metrics and top-down. */
#include "base/text.h"
#include "metric/topdown.h"
#include "report/counts/counts.h"

enum { BAR_WIDTH = 20, LABEL_WIDTH = 18 };

void write_counts_machine(const struct counts_machine *machine, FILE *out)
{
    char text[256];
    text_format(text, sizeof text, "%s%s%s", machine->host, machine->host[0] ? ", " : "",
                machine->model[0] ? machine->model : "unknown model");
    AUTO_FREE char *safe = text_escape(text, TEXT_PRINTABLE);
    fprintf(out, "\n Machine: %s", safe);
    if (!isnan(machine->clock_mhz))
        fprintf(out, ", %g MHz", machine->clock_mhz);
    fputc('\n', out);
    for (int level = 0; level < CACHE_LEVELS; level++) {
        double line = level == 0   ? machine->l1_line_bytes
                      : level == 1 ? machine->l2_line_bytes
                                   : NAN;
        double bytes = machine->cache_bytes[level];
        if (isnan(line) && isnan(bytes))
            continue;
        fprintf(out, " L%d cache:", level + 1);
        if (!isnan(bytes))
            fprintf(out, " %g KiB%s", bytes / 1024, isnan(line) ? "" : ",");
        if (!isnan(line))
            fprintf(out, " lines of %g bytes", line);
        fputc('\n', out);
    }
}

static void write_metric(const struct derived *derived, const struct bound_metric *bound, FILE *out)
{
    const struct counts *counts = derived->counts;
    const struct metric *metric = bound->metric;
    double value = derived_value(derived, bound, counts->totals);
    AUTO_FREE char *about = text_escape(
        isnan(value) ? derived_reason(derived, bound).text : metric->label, TEXT_PRINTABLE);
    if (!isnan(counts->time_s))
        fprintf(out, "%10.3f", counts->time_s);
    fprintf(out, "%18s      %-25s # %s%s\n",
            isnan(value) ? "<no value>" : metric_value_text(metric, value, 3).text, metric->name,
            about, isnan(value) ? "" : derived_levels_text(derived, bound));
}

static void write_part_metrics(const struct derived *derived, const struct counts_part *part,
                               FILE *out)
{
    AUTO_FREE char *label = text_escape(
        part ? counts_part_label(derived->counts->split, part).text : "", TEXT_PRINTABLE);
    fprintf(out, " %-*s", text_field_width(label, 24), label);
    ARRAY_EACH(bound, derived->metrics) {
        if (!bound->chosen || !derived_is_foremost(derived, bound))
            continue;
        int width = MAX((int)strlen(bound->metric->name), 10);
        double value = part ? derived_part_value(derived, bound, part, part->own) : NAN;
        fprintf(out, "  %*s", width,
                part ? metric_value_text(bound->metric, value, 0).text : bound->metric->name);
    }
    fputc('\n', out);
}

void write_counts_metrics(const struct derived *derived, bool all, FILE *out)
{
    const struct counts *counts = derived->counts;
    bool any_chosen = false;
    const char *heading = isnan(counts->time_s) ? "\n Statistics:\n\n" : "";
    ARRAY_EACH(bound, derived->metrics) {
        bool known = !isnan(derived_value(derived, bound, counts->totals));
        if (!(bound->chosen || (all && known)) || !derived_is_foremost(derived, bound))
            continue;
        fputs(heading, out);
        write_metric(derived, bound, out);
        heading = "";
        any_chosen |= bound->chosen;
    }
    if (!any_chosen || !counts->parts.count)
        return;
    fputc('\n', out);
    write_part_metrics(derived, NULL, out);
    ARRAY_EACH(part, counts->parts)
        write_part_metrics(derived, part, out);
}

static void write_topdown_row(const struct derived *derived, const char *label,
                              const struct count *row, FILE *out)
{
    AUTO_FREE char *safe = text_escape(label, TEXT_PRINTABLE);
    for (int ecores = 0; ecores <= 1; ecores++) {
        struct topdown topdown;

        if (!derived_topdown(derived, row, ecores, &topdown))
            continue;
        if (!isnan(derived->counts->time_s))
            fprintf(out, "%10.3f", derived->counts->time_s);
        fprintf(out, " %-*s%s", text_field_width(safe, LABEL_WIDTH), safe, ecores ? "E" : " ");
        for (size_t i = 0; i < SMT_SIBLING; i++)
            fprintf(out, " %7.1f%%", topdown.pct[i]);
        fputs("  ", out);
        for (int cell = 0; cell < BAR_WIDTH; cell++)
            fputc(topdown_mark(topdown_cell_at(&topdown, cell, BAR_WIDTH)), out);
        if (!isnan(derived->counts->time_s) && row == derived->counts->totals)
            fprintf(out, "  %s; sample %s", topdown_find(&topdown).name,
                    topdown_find(&topdown).event);
        fputc('\n', out);
    }
}

static void write_diagnosis(const struct topdown *topdown, const char *verdict, FILE *out)
{
    fputc('\n', out);
    for (enum topdown_share i = 0; i < TOPDOWN_SHARES; i++) {
        const struct topdown_kind *kind = &topdown_kinds[i];
        double detail = topdown->detail_pct[i];
        if (!isnan(detail))
            fprintf(out, " %-16s %5.1f%% %s (%c), %.1f%% %s (%c)\n", kind->title, detail,
                    kind->detail, kind->mark, fmax(topdown->pct[i] - detail, 0), kind->rest,
                    topdown_mark((struct topdown_cell){i, true}));
        else if (i == SMT_SIBLING && !isnan(topdown->pct[i]))
            fprintf(out, " %-16s %5.1f%%\n", kind->title, topdown->pct[i]);
    }
    fprintf(out, " %s\n", verdict);
}

bool write_counts_topdown(const struct derived *derived, bool continues, FILE *out)
{
    const struct counts *counts = derived->counts;
    bool interval = !isnan(counts->time_s);
    struct topdown cores[2];
    bool has[] = {derived_topdown(derived, counts->totals, false, &cores[0]),
                  derived_topdown(derived, counts->totals, true, &cores[1])};
    if (!has[0] && !has[1])
        return false;
    if (!interval || !continues)
        fprintf(out, "\n%s %-*s  retiring bad spec frontend  backend\n",
                interval ? "      time" : "", LABEL_WIDTH, "Top-down:");
    write_topdown_row(derived, "all", counts->totals, out);
    ARRAY_EACH(part, counts->parts)
        write_topdown_row(derived, counts_part_label(counts->split, part).text, part->own, out);
    for (size_t i = 0; !interval && i < COUNT_OF(cores); i++)
        if (has[i])
            write_diagnosis(&cores[i], derived_verdict(derived, i).text, out);
    return true;
}
