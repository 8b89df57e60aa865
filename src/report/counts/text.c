/* Counts for people: a line for each event, and a table of the CPUs or tasks. */
#include "base/text.h"
#include "report/counts/counts.h"

enum { DEEPEST_INDENT = 16, REGION_TITLE_WIDTH = 37 };

static void write_safe(const char *format, int width, const char *text, FILE *out)
{
    AUTO_FREE char *safe = text_escape(text, TEXT_PRINTABLE);
    fprintf(out, format, text_field_width(safe, width), safe);
}

static struct cell_text in_style(struct cell_text cell, const struct counts_style *style)
{
    for (char *comma; style->has_plain_numbers && (comma = strchr(cell.text, ','));)
        memmove(comma, comma + 1, strlen(comma));
    return cell;
}

static void write_total(const struct derived *derived, const struct counts_style *style,
                        size_t index, int name_width, FILE *out)
{
    const struct counts *counts = derived->counts;
    const struct counts_event *event = &counts->events.items[index];
    const struct count *count = &counts->totals[index];
    struct remark remark = derived_remark(derived, counts->totals, index);
    char rest[REASON_SIZE + 8] = "";
    const char *unit;
    struct cell_text value = in_style(counts_value_text(event, count->value, &unit), style);
    if (isnan(count->value))
        text_format(rest, sizeof rest, "  # %s", counts_reason(counts, NULL, index));
    else if (!isnan(remark.value))
        text_format(rest, sizeof rest, "  # %8.*f %-22s", remark.decimals, remark.value,
                    remark.label);
    if (!isnan(count->value) && !isnan(count->spread_pct))
        text_append(rest, sizeof rest, "  ( +- %5.2f%% )", count->spread_pct);
    if (count_is_multiplexed(count))
        text_append(rest, sizeof rest, "  (%.2f%%)", count->running_pct);
    for (size_t end = strlen(rest); end && rest[end - 1] == ' ';)
        rest[--end] = '\0';
    if (!isnan(counts->time_s))
        fprintf(out, "%10.3f", counts->time_s);
    fprintf(out, "%18s ", isnan(count->value) ? counts_missing_word(event) : value.text);
    write_safe("%-*s ", 4, unit, out);
    write_safe("%-*s", rest[0] ? name_width : 0, event->name, out);
    write_safe("%*s\n", 0, rest, out);
}

static struct part_label row_label(const struct counts *counts, const struct counts_part *part,
                                   bool subtree)
{
    struct part_label label = counts_part_label(counts->split, part);
    char tid[16];
    text_format(tid, sizeof tid, "%d", part->tid);
    int indent = 2 * MIN(part->depth, DEEPEST_INDENT);
    if (subtree)
        text_format(label.text, sizeof label.text, "%7s %*swith descendants", "", indent, "");
    else if (counts->split == SPLIT_REGION)
        text_format(label.text, sizeof label.text, "%7s %9.0f %11.6f  %*s%s",
                    part->tid ? tid : "all", part->calls, part->elapsed_s, indent, "",
                    part->region);
    else if (counts->split == SPLIT_PROCESS || counts->split == SPLIT_THREAD)
        text_format(label.text, sizeof label.text, "%7d %*s%s",
                    counts->split == SPLIT_THREAD ? part->tid : part->pid, indent, "", part->comm);
    return label;
}

/* The width of each event's column, 0 where no part has a value, and then that of the labels. */
static int *measure_columns(const struct counts *counts)
{
    size_t events = counts->events.count;
    int *widths = memory_zeroed(events + 1, sizeof *widths);
    widths[events] = counts->split == SPLIT_REGION ? REGION_TITLE_WIDTH : 0;
    ARRAY_EACH(part, counts->parts) {
        for (int subtree = 0; subtree <= counts_part_has_children(counts, part); subtree++) {
            const struct count *row = subtree ? part->subtree : part->own;
            int label = text_width(row_label(counts, part, subtree).text);
            widths[events] = MAX(widths[events], label);
            ARRAY_EACH(event, counts->events) {
                size_t i = (size_t)(event - counts->events.items);
                size_t width = MAX(strlen(counts_cell_text(event, &row[i]).text),
                                   (size_t)text_width(event->name));
                widths[i] = isnan(row[i].value) ? widths[i] : MAX(widths[i], (int)width);
            }
        }
    }
    return widths;
}

static void write_table_row(const struct derived *derived, const struct counts_style *style,
                            const struct bound_metric *ipc, const char *label,
                            const struct count *row, const int *widths, FILE *out)
{
    const struct counts *counts = derived->counts;
    write_safe(" %-*s", widths[counts->events.count], label, out);
    for (size_t i = 0; i < counts->events.count; i++) {
        const struct counts_event *event = &counts->events.items[i];
        if (widths[i])
            write_safe("  %*s", widths[i],
                       row ? in_style(counts_cell_text(event, &row[i]), style).text : event->name,
                       out);
    }
    double value = ipc && row ? derived_value(derived, ipc, row) : NAN;
    if (ipc && isnan(value))
        fprintf(out, "  %5s", row ? "-" : "IPC");
    else if (ipc)
        fprintf(out, "  %5.2f", value);
    fputc('\n', out);
}

static void write_parts(const struct derived *derived, const struct counts_style *style, FILE *out)
{
    static const char *const titles[] = {[SPLIT_THREAD] = "    tid",
                                         [SPLIT_PROCESS] = "    pid",
                                         [SPLIT_REGION] = "    tid     calls     seconds  region"};
    const struct counts *counts = derived->counts;
    AUTO_FREE int *widths = measure_columns(counts);
    const struct bound_metric *ipc = NULL;
    ARRAY_EACH(bound, derived->metrics) {
        if (!ipc && text_equal(bound->metric->name, "ins_per_cycle") && bound->formula.count &&
            widths[bound->formula.steps[0].index])
            ipc = bound;
    }
    fputc('\n', out);
    write_table_row(derived, style, ipc, titles[counts->split] ? titles[counts->split] : "", NULL,
                    widths, out);
    ARRAY_EACH(part, counts->parts) {
        write_table_row(derived, style, ipc, row_label(counts, part, false).text, part->own, widths,
                        out);
        if (counts_part_has_children(counts, part))
            write_table_row(derived, style, ipc, row_label(counts, part, true).text, part->subtree,
                            widths, out);
    }
    if (!isnan(counts->time_s))
        fputc('\n', out);
}

static void write_heading(const struct counts *counts, FILE *out)
{
    write_safe("\n Counts%*s", 0, counts->target[0] ? " for " : "", out);
    write_safe("%*s", 0, counts->target, out);
    if (!isnan(counts->rank))
        fprintf(out, ", rank %.0f", counts->rank);
    if (counts->domain[0])
        write_safe(", domain %*s", 0, counts->domain, out);
    if (counts->runs > 1)
        fprintf(out, ", mean of %.0f runs", counts->runs);
    fputs(":\n\n", out);
}

static void write_times(const struct counts *counts, FILE *out)
{
    fputc('\n', out);
    if (!isnan(counts->elapsed_spread_pct))
        fprintf(out, "%18.6f seconds time elapsed  ( +- %5.2f%% )\n", counts->elapsed_s,
                counts->elapsed_spread_pct);
    else if (!isnan(counts->elapsed_s))
        fprintf(out, "%18.6f seconds time elapsed\n", counts->elapsed_s);
    if (!isnan(counts->user_s))
        fprintf(out, "%18.6f seconds user\n", counts->user_s);
    if (!isnan(counts->system_s))
        fprintf(out, "%18.6f seconds sys\n", counts->system_s);
    if (!isnan(counts->peak_memory_bytes))
        fprintf(out, "%18.1f MiB peak memory\n", counts->peak_memory_bytes / (1024 * 1024));
    fputc('\n', out);
}

void write_counts_text(const struct derived *derived, const struct counts_style *style, FILE *out)
{
    const struct counts *counts = derived->counts;
    bool interval = !isnan(counts->time_s);
    int name_width = 0;
    ARRAY_EACH(event, counts->events)
        name_width = MAX(name_width, (int)strlen(event->name));
    if (style->whole_report && !(interval && style->continues))
        write_counts_machine(&counts->machine, out);
    if (!interval || !style->continues)
        write_heading(counts, out);
    if (!style->topdown || !write_counts_topdown(derived, style->continues, out)) {
        for (size_t i = 0; i < counts->events.count; i++)
            if (!(interval && style->continues && counts->events.items[i].reason[0]))
                write_total(derived, style, i, name_width, out);
        if (counts->parts.count)
            write_parts(derived, style, out);
        write_counts_metrics(derived, style->whole_report, out);
        if (style->whole_report)
            write_counts_topdown(derived, false, out);
    }
    write_counts_job(counts, out);
    if (!interval)
        write_times(counts, out);
    ARRAY_EACH(note, counts->notes.list)
        write_safe(" note: %*s\n", 0, note->text, out);
}
