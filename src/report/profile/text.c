/* The report for people: a table for each event. */
#include "base/text.h"
#include "base/clock.h"
#include "report/report.h"

enum { WIDEST_COLUMN = 60 };

struct table {
    const struct report *report;
    const struct result *result;
    bool totals;
    int widths[SORT_KEY_COUNT];
    bool waits;
};

static char *cell_text(const struct table *table, const struct row *row, size_t column)
{
    AUTO_FREE char *raw = label_text(sample_label(table->report->profile, row->sample,
                                                  table->report->query.grouping.keys[column]));
    return text_escape(raw, TEXT_PRINTABLE);
}

static void measure_columns(struct table *table)
{
    const struct grouping *grouping = &table->report->query.grouping;
    for (size_t column = 0; column + 1 < grouping->count; column++) {
        size_t width = strlen(sort_keys[grouping->keys[column]].title);
        ARRAY_EACH(row, table->result->rows) {
            AUTO_FREE char *text = cell_text(table, *row, column);
            width = MAX(width, (size_t)text_width(text));
        }
        table->widths[column] = (int)MIN(width, WIDEST_COLUMN);
    }
}

static void write_titles(const struct table *table, FILE *out)
{
    const struct grouping *grouping = &table->report->query.grouping;
    fprintf(out, "#   self%s%s%s%s%s",
            table->totals            ? "    total"
            : table->report->summary ? "  running"
                                     : "",
            table->waits ? "    seconds      count    longest" : "",
            table->result->has_branches ? "      taken     missed  cycles" : "",
            table->report->show_samples && !table->waits && !table->result->has_branches
                ? "    samples"
                : "",
            table->result->cycles >= 0 ? "    IPC" : "");
    for (size_t column = 0; column < grouping->count; column++)
        fprintf(out, "  %-*s", table->widths[column], sort_keys[grouping->keys[column]].title);
    fputc('\n', out);
}

static void write_row(const struct table *table, const struct row *row, uint64_t running, FILE *out)
{
    uint64_t whole = table->result->whole[0].period;
    double ipc;
    fprintf(out, "%7.2f%%", percent_of(row->self[0].period, whole));
    if (table->totals)
        fprintf(out, " %7.2f%%", percent_of(row->total_period, whole));
    else if (table->report->summary)
        fprintf(out, " %7.2f%%", percent_of(running, whole));
    if (table->waits)
        fprintf(out, " %10.3f", seconds_from_ns(row->self[0].period));
    if (table->report->show_samples || table->waits || table->result->has_branches)
        fprintf(out, " %10ju", (uintmax_t)row->self[0].samples);
    if (table->waits)
        fprintf(out, " %10s", row->longest_ns ? text_duration(row->longest_ns).text : "-");
    if (table->result->has_branches) {
        struct amount cycles = row->self[BRANCHES_CYCLES];
        fprintf(out, " %10s %7s",
                table->result->has_mispredictions
                    ? text_grouped(row->self[BRANCHES_MISSED].samples).text
                    : "-",
                cycles.samples ? text_grouped(cycles.period / cycles.samples).text : "-");
    }
    if (result_ipc(table->result, row, &ipc))
        fprintf(out, " %6.2f", ipc);
    else if (table->result->cycles >= 0)
        fprintf(out, " %6s", "-");
    for (size_t column = 0; column < table->report->query.grouping.count; column++) {
        AUTO_FREE char *text = cell_text(table, row, column);
        fprintf(out, "  %-*s", text_field_width(text, table->widths[column]), text);
    }
    fputs(row_is_inlined(table->report, row) ? " (inlined)\n" : "\n", out);
}

static void write_event(const struct report *report, uint16_t id, bool headed, FILE *out)
{
    const struct profile_event *event = &report->profile->events.items[id];
    CLEANUP(result_free) struct result result;
    report_run(report, id, &result);
    AUTO_FREE char *name = text_escape(event->name, TEXT_PRINTABLE);
    if (headed)
        fprintf(out, "\n# %s: %s\n", name, report_event_summary(event, &result).text);
    else
        fputc('\n', out);
    if (amount_is_empty(result.whole[0]) && session_target_was_idle(report->session, id))
        fputs("# no samples: the target was idle\n", out);
    else if (!amount_is_empty(result.whole[0]) && !result.rows.count)
        fputs("# no row matches the filters\n", out);
    if (!result.rows.count)
        return;
    struct table table = {
        report, &result, report->query.children != CHILDREN_OFF, {0}, event->role == ROLE_WAITING};
    measure_columns(&table);
    write_titles(&table, out);
    uint64_t running = 0;
    ARRAY_EACH(row, result.rows) {
        running += (*row)->self[0].period;
        write_row(&table, *row, running, out);
    }
}

static void write_event_summaries(const struct report *report, uint16_t id, FILE *out)
{
    static const struct grouping groupings[] = {
        {{SORT_DSO}, 1}, {{SORT_SRCFILE}, 1}, {{SORT_DSO, SORT_SYMBOL}, 2}, {{SORT_SRCLINE}, 1}};
    struct report part = *report;
    part.show_samples = true;
    part.query.children = CHILDREN_OFF;
    for (size_t i = 0; i < COUNT_OF(groupings); i++) {
        part.query.grouping = groupings[i];
        write_event(&part, id, i == 0, out);
    }
}

void write_text_report(const struct report *report, FILE *out)
{
    uint16_t ids[MAX_EVENTS];
    AUTO_FREE char *label = text_escape(report->session->target.label, TEXT_PRINTABLE);
    fprintf(out, "# pmutop: %s, %.2f s\n", label, report_seconds(report));
    ARRAY_EACH(note, report->notes->list) {
        AUTO_FREE char *text = text_escape(note->text, TEXT_PRINTABLE);
        fprintf(out, "# note: %s\n", text);
    }
    size_t count = report_event_ids(report, ids);
    for (size_t i = 0; i < count; i++)
        if (report->summary)
            write_event_summaries(report, ids[i], out);
        else
            write_event(report, ids[i], true, out);
}
