/* Counts for scripts: CSV with a heading, and the columns of `perf stat -x`. */
#include "report/csv.h"
#include "base/text.h"
#include "report/counts/counts.h"

static void write_number(double number, const char *format, FILE *out)
{
    fputc(',', out);
    if (!isnan(number))
        fprintf(out, format, number);
}

static void write_text(const char *text, FILE *out)
{
    fputc(',', out);
    csv_write_text(text, out);
}

static void write_place(enum split split, const struct counts_part *part, FILE *out)
{
    bool task = split == SPLIT_THREAD || split == SPLIT_PROCESS || split == SPLIT_REGION;
    write_number(split == SPLIT_CORE || split == SPLIT_SOCKET ? (double)part->socket : NAN, "%.0f",
                 out);
    write_number(split == SPLIT_CORE ? (double)part->core : NAN, "%.0f", out);
    write_number(split == SPLIT_CPU ? (double)part->cpu : NAN, "%.0f", out);
    write_number(task ? (double)part->pid : NAN, "%.0f", out);
    write_number(split == SPLIT_PROCESS ? (double)part->ppid : NAN, "%.0f", out);
    write_number(task && split != SPLIT_PROCESS ? (double)part->tid : NAN, "%.0f", out);
    write_text(split == SPLIT_REGION ? part->region : task ? part->comm : "", out);
}

/* `part` is NULL for the totals. */
static void write_csv_rows(const struct derived *derived, const struct counts_part *part, FILE *out)
{
    const struct counts *counts = derived->counts;
    const struct count *row = part ? part->own : counts->totals;
    enum split split = part ? counts->split : SPLIT_NONE;
    for (size_t i = 0; i < counts->events.count; i++) {
        if (row[i].absent)
            continue;
        fputs(counts_split_name(split), out);
        write_number(counts->time_s, "%.9f", out);
        write_place(split, part ? part : &(struct counts_part){0}, out);
        write_text(counts->events.items[i].name, out);
        write_number(row[i].value, "%.16g", out);
        write_number(part && part->subtree ? part->subtree[i].value : NAN, "%.16g", out);
        write_text(counts->events.items[i].unit, out);
        write_number(row[i].running_pct, "%.2f", out);
        write_number(row[i].spread_pct, "%.2f", out);
        write_text(isnan(row[i].value) ? counts_reason(counts, part, i) : "", out);
        fputc('\n', out);
    }
    ARRAY_EACH(bound, derived->metrics) {
        double value = derived_part_value(derived, bound, part, row);
        if (!bound->chosen || !derived_is_foremost(derived, bound))
            continue;
        fputs(counts_split_name(split), out);
        write_number(counts->time_s, "%.9f", out);
        write_place(split, part ? part : &(struct counts_part){0}, out);
        write_text(bound->metric->name, out);
        write_number(value, "%.16g", out);
        fputs(",,metric,,", out);
        write_text(isnan(value) && !part ? derived_reason(derived, bound).text : "", out);
        fputc('\n', out);
    }
}

void write_counts_csv(const struct derived *derived, const struct counts_style *style, FILE *out)
{
    if (!style->continues)
        fputs("scope,time_s,socket,core,cpu,pid,ppid,tid,comm,event,value,subtree,unit,running_pct,"
              "spread_pct,reason\n",
              out);
    write_csv_rows(derived, NULL, out);
    ARRAY_EACH(part, derived->counts->parts)
        write_csv_rows(derived, part, out);
}

/* perf's columns have no quotes, so a separator within a name or a reason gives way. */
static void write_free_text(const char *text, const char *separator, char instead, FILE *out)
{
    AUTO_FREE char *safe = text_escape(text, TEXT_PRINTABLE);
    for (const char *at = safe; *at;) {
        bool separates = text_starts_with(at, separator);
        fputc(separates ? instead : *at, out);
        at += separates ? strlen(separator) : 1;
    }
}

static void write_column_prefix(const struct counts *counts, const struct counts_part *part,
                                const char *separator, FILE *out)
{
    if (!isnan(counts->time_s))
        fprintf(out, "%16.9f%s", counts->time_s, separator);
    if (!part)
        return;
    write_free_text(counts_part_label(counts->split, part).text, separator, '_', out);
    fputs(separator, out);
    if (counts->split == SPLIT_CORE || counts->split == SPLIT_SOCKET)
        fprintf(out, "%d%s", part->cpu_count, separator);
}

static void write_column_line(const struct derived *derived, const struct counts_part *part,
                              size_t index, const char *separator, FILE *out)
{
    const struct counts *counts = derived->counts;
    const struct counts_event *event = &counts->events.items[index];
    const struct count *row = part ? part->own : counts->totals;
    const struct count *count = &row[index];
    struct remark remark = derived_remark(derived, row, index);
    AUTO_FREE char *name = text_escape(event->name, TEXT_PRINTABLE);
    const char *unit;
    double value = counts_shown_value(event, count->value, &unit);
    write_column_prefix(counts, part, separator, out);
    if (isnan(value))
        fputs(counts_missing_word(event), out);
    else
        fprintf(out, "%.*f", *unit ? 2 : 0, value);
    fputs(separator, out);
    write_free_text(unit, separator, '_', out);
    fprintf(out, "%s%s%s", separator, name, separator);
    if (counts->runs > 1)
        fprintf(out, "%.2f%%%s", isnan(count->spread_pct) ? 0 : count->spread_pct, separator);
    fprintf(out, "%.0f%s%.2f%s", isnan(count->running_ns) ? 0 : count->running_ns, separator,
            isnan(count->running_pct) ? 100 : count->running_pct, separator);
    if (!isnan(remark.value))
        fprintf(out, "%.*f", remark.decimals, remark.value);
    fputs(separator, out);
    write_free_text(isnan(value)          ? counts_reason(counts, part, index)
                    : isnan(remark.value) ? ""
                                          : remark.label,
                    separator, *separator == ' ' ? '_' : ' ', out);
    fputc('\n', out);
}

/* As in perf, a further metric is a line whose columns for the count are empty. */
static void write_metric_lines(const struct derived *derived, const struct counts_part *part,
                               const char *separator, FILE *out)
{
    const struct counts *counts = derived->counts;
    ARRAY_EACH(bound, derived->metrics) {
        double value = derived_value(derived, bound, part ? part->own : counts->totals);
        if (!bound->chosen || !derived_is_foremost(derived, bound))
            continue;
        write_column_prefix(counts, part, separator, out);
        for (int column = 0; column < 5 + (counts->runs > 1); column++)
            fputs(separator, out);
        if (!isnan(value))
            fprintf(out, "%.*f", bound->metric->decimals, value);
        fprintf(out, "%s%s\n", separator, bound->metric->name);
    }
}

/* As in perf, the lines of a core or socket stay together, and otherwise those of an event. */
void write_counts_columns(const struct derived *derived, const struct counts_style *style,
                          FILE *out)
{
    const struct counts *counts = derived->counts;
    size_t events = counts->events.count;
    size_t parts = counts->parts.count;
    bool by_event = counts->split == SPLIT_CPU || counts->split == SPLIT_THREAD;
    ARRAY_EACH(note, counts->notes.list) {
        AUTO_FREE char *safe = text_escape(note->text, TEXT_PRINTABLE);
        fprintf(out, "# %s\n", safe);
    }
    for (size_t i = 0; !counts->split && i < events; i++)
        write_column_line(derived, NULL, i, style->separator, out);
    for (size_t i = 0; i < events * parts; i++) {
        const struct counts_part *part = &counts->parts.items[by_event ? i % parts : i / events];
        size_t event = by_event ? i / parts : i % events;
        if (!part->own[event].absent)
            write_column_line(derived, part, event, style->separator, out);
    }
    if (!counts->split)
        write_metric_lines(derived, NULL, style->separator, out);
    ARRAY_EACH(part, counts->parts)
        write_metric_lines(derived, part, style->separator, out);
}
