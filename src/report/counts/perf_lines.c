/* Counts as perf prints them for scripts: the columns of `perf stat -x`, and the JSON of -j. */
#include "base/text.h"
#include "report/counts/counts.h"
#include "report/json_values.h"

/* Of one count, or of one metric alone. */
struct line {
    const struct counts *counts;
    const struct counts_part *part;   /* or NULL */
    const struct counts_event *event; /* or NULL */
    struct count count;
    const char *unit;
    struct remark remark;
    const char *reason; /* or empty */
    bool is_first;
};

typedef void line_writer(const struct line *line, const struct counts_style *style, FILE *out);

/* The columns have no quotes, so a separator within a name or a reason gives way. */
static void write_free_text(const char *text, const char *separator, char instead, FILE *out)
{
    AUTO_FREE char *safe = text_escape(text, TEXT_PRINTABLE);
    for (const char *at = safe; *at;) {
        bool separates = text_starts_with(at, separator);
        fputc(separates ? instead : *at, out);
        at += separates ? strlen(separator) : 1;
    }
}

static void write_count_columns(const struct line *line, const char *separator, FILE *out)
{
    struct count count = line->count;
    AUTO_FREE char *name = text_escape(line->event->name, TEXT_PRINTABLE);
    if (isnan(count.value))
        fputs(counts_missing_word(line->event), out);
    else
        fprintf(out, "%.*f", counts_unit_has_decimals(line->unit) ? 2 : 0, count.value);
    fputs(separator, out);
    write_free_text(line->unit, separator, '_', out);
    fprintf(out, "%s%s%s", separator, name, separator);
    if (line->counts->runs > 1)
        fprintf(out, "%.2f%%%s", count.spread_pct, separator);
    fprintf(out, "%.0f%s%.2f%s", count.running_ns, separator, count.running_pct, separator);
}

static void write_columns(const struct line *line, const struct counts_style *style, FILE *out)
{
    const struct counts *counts = line->counts;
    const char *separator = style->separator;
    if (!isnan(counts->time_s))
        fprintf(out, "%16.9f%s", counts->time_s, separator);
    else if (style->marks_summary)
        fprintf(out, "%16s%s", "summary", separator);
    if (line->part) {
        write_free_text(counts_part_label(counts->split, line->part).text, separator, '_', out);
        fputs(separator, out);
    }
    if (line->part && split_groups_cpus(counts->split))
        fprintf(out, "%d%s", line->part->cpu_count, separator);
    if (line->event)
        write_count_columns(line, separator, out);
    for (int column = 0; !line->event && column < 5 + (counts->runs > 1); column++)
        fputs(separator, out);
    if (!isnan(line->remark.value))
        fprintf(out, "%.*f", line->remark.decimals, line->remark.value);
    fputs(separator, out);
    write_free_text(*line->reason ? line->reason : line->remark.label, separator,
                    *separator == ' ' && line->event ? '_' : ' ', out);
    fputc('\n', out);
}

static void write_member(const char *name, json_t *value, const char *after, FILE *out)
{
    fprintf(out, "\"%s\" : ", name);
    json_dumpf(value, out, JSON_ENCODE_ANY);
    fputs(after, out);
    json_decref(value);
}

static void write_object(const struct line *line, const struct counts_style *style, FILE *out)
{
    const struct counts *counts = line->counts;
    struct count count = line->count;
    (void)style;
    fputc('{', out);
    if (!isnan(counts->time_s))
        fprintf(out, "\"interval\" : %.9f, ", counts->time_s);
    if (line->part) {
        struct part_label label = counts_part_label(counts->split, line->part);
        write_member(counts_split_name(counts->split),
                     json_text(label.text + (counts->split == SPLIT_CPU ? strlen("CPU") : 0)), ", ",
                     out);
    }
    if (line->part && split_groups_cpus(counts->split))
        fprintf(out, "\"aggregate-number\" : %d, ", line->part->cpu_count);
    if (line->event) {
        char value[400];
        text_format(value, sizeof value, "%f", count.value);
        write_member("counter-value",
                     json_text(isnan(count.value) ? counts_missing_word(line->event) : value), ", ",
                     out);
        write_member("unit", json_text(line->unit), ", ", out);
        write_member("event", json_text(line->event->name), ", ", out);
        if (counts->runs > 1)
            fprintf(out, "\"variance\" : %.2f, ", count.spread_pct);
        fprintf(out, "\"event-runtime\" : %.0f, \"pcnt-running\" : %.2f, ", count.running_ns,
                count.running_pct);
    }
    if (*line->reason)
        write_member("reason", json_text(line->reason), ", ", out);
    if (line->is_first && counts->notes.list.count)
        write_member("notes", json_notes(&counts->notes), ", ", out);
    fprintf(out, "\"metric-value\" : %f, ", isfinite(line->remark.value) ? line->remark.value : 0);
    write_member("metric-unit", json_text(line->remark.label), "}\n", out);
}

static struct line line_of(const struct derived *derived, const struct counts_part *part,
                           size_t index)
{
    const struct counts *counts = derived->counts;
    const struct count *row = part ? part->own : counts->totals;
    struct line line = {counts, part, &counts->events.items[index], row[index],
                        .remark = derived_remark(derived, row, index)};
    struct count *count = &line.count;
    count->value = counts_shown_value(line.event, count->value, &line.unit);
    count->spread_pct = isnan(count->spread_pct) ? 0 : count->spread_pct;
    count->running_ns = isnan(count->running_ns) ? 0 : count->running_ns;
    count->running_pct = isnan(count->running_pct) ? 100 : count->running_pct;
    line.reason = isnan(count->value) ? counts_reason(counts, part, index) : "";
    if (isnan(line.remark.value))
        line.remark = (struct remark){.value = NAN, .label = ""};
    return line;
}

static void write_metrics(const struct derived *derived, const struct counts_part *part,
                          const struct counts_style *style, line_writer *write, FILE *out)
{
    ARRAY_EACH(bound, derived->metrics) {
        struct line line = {derived->counts, part, .reason = ""};
        line.remark.value =
            derived_value(derived, bound, part ? part->own : derived->counts->totals);
        line.remark.decimals = bound->metric->decimals;
        line.remark.label = bound->metric->name;
        if (bound->chosen && derived_is_foremost(derived, bound))
            write(&line, style, out);
    }
}

/* The lines of a core or socket stay together, and otherwise those of an event. */
static void write_lines(const struct derived *derived, const struct counts_style *style,
                        line_writer *write, FILE *out)
{
    const struct counts *counts = derived->counts;
    size_t events = counts->events.count;
    size_t parts = counts->split ? counts->parts.count : 1;
    bool by_event = counts->split == SPLIT_CPU || counts->split == SPLIT_THREAD;
    for (size_t i = 0; i < events * parts; i++) {
        const struct counts_part *part =
            counts->split ? &counts->parts.items[by_event ? i % parts : i / events] : NULL;
        struct line line = line_of(derived, part, by_event ? i / parts : i % events);
        line.is_first = !i;
        if (!part || !line.count.absent)
            write(&line, style, out);
    }
    if (!counts->split)
        write_metrics(derived, NULL, style, write, out);
    ARRAY_EACH(part, counts->parts)
        write_metrics(derived, part, style, write, out);
}

void write_counts_columns(const struct derived *derived, const struct counts_style *style,
                          FILE *out)
{
    ARRAY_EACH(note, derived->counts->notes.list) {
        AUTO_FREE char *safe = text_escape(note->text, TEXT_PRINTABLE);
        fprintf(out, "# %s\n", safe);
    }
    write_lines(derived, style, write_columns, out);
}

void write_counts_objects(const struct derived *derived, const struct counts_style *style,
                          FILE *out)
{
    write_lines(derived, style, write_object, out);
}
