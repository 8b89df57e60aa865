/* Counts for scripts: CSV with a heading. */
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
    write_number(split_groups_cpus(split) && split != SPLIT_NODE ? (double)part->socket : NAN,
                 "%.0f", out);
    write_number(split == SPLIT_CORE ? (double)part->core : NAN, "%.0f", out);
    write_number(split == SPLIT_CPU ? (double)part->cpu : NAN, "%.0f", out);
    write_number(task ? (double)part->pid : NAN, "%.0f", out);
    write_number(split == SPLIT_PROCESS ? (double)part->ppid : NAN, "%.0f", out);
    write_number(task && split != SPLIT_PROCESS ? (double)part->tid : NAN, "%.0f", out);
    struct part_label label = counts_part_label(split, part);
    write_text(split == SPLIT_DIE || split == SPLIT_NODE ? label.text
               : split == SPLIT_REGION                   ? part->region
               : task                                    ? part->comm
                                                         : "",
               out);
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
