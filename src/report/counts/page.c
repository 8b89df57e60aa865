#include "report/counts/page.h"

#include "base/text.h"
#include "report/markup.h"

enum { DEEPEST_INDENT = 16 };

void write_page_machine(const struct counts_machine *machine, FILE *out)
{
    char caches[128] = "";
    fputs("<dl>", out);
    if (machine->host[0])
        page_fact(out, "host", "%s", machine->host);
    if (machine->model[0])
        page_fact(out, "CPU", "%s", machine->model);
    if (!isnan(machine->clock_mhz))
        page_fact(out, "clock", "%g MHz", machine->clock_mhz);
    for (int level = 0; level < CACHE_LEVELS; level++)
        if (!isnan(machine->cache_bytes[level]))
            text_append(caches, sizeof caches, "%sL%d %g KiB", caches[0] ? ", " : "", level + 1,
                        machine->cache_bytes[level] / 1024);
    if (caches[0])
        page_fact(out, "caches", "%s", caches);
    fputs("</dl>\n", out);
}

static void write_facts(const struct counts *counts, FILE *out)
{
    const struct {
        const char *term, *format;
        double value;
    } facts[] = {{"elapsed", "%.3f s", counts->elapsed_s},
                 {"its spread", "+-%.2f%%", counts->elapsed_spread_pct},
                 {"user", "%.3f s", counts->user_s},
                 {"system", "%.3f s", counts->system_s},
                 {"peak memory", "%.1f MiB", counts->peak_memory_bytes / (1024 * 1024)},
                 {"mean of", "%.0f runs", counts->runs},
                 {"rank", "%.0f", counts->rank},
                 {"exit status", "%.0f", counts->exit_status}};
    fputs("<dl>", out);
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (!isnan(facts[i].value))
            page_fact(out, facts[i].term, facts[i].format, facts[i].value);
    if (counts->domain[0])
        page_fact(out, "domain", "%s", counts->domain);
    fputs("</dl>\n", out);
    write_page_machine(&counts->machine, out);
}

static void write_count(const struct counts_event *event, const struct count *count, FILE *out)
{
    markup_element(out, "td class='n'", "%s", counts_cell_text(event, count).text);
}

static void write_value(const struct metric *metric, double value, FILE *out)
{
    markup_element(out, "td class='n'", "%s", metric_value_text(metric, value, 0).text);
}

static void write_metrics(const struct derived *whole, FILE *out)
{
    bool any = false;
    ARRAY_EACH(bound, whole->metrics) {
        double value = derived_value(whole, bound, whole->counts->totals);
        if ((isnan(value) && !bound->chosen) || !derived_is_foremost(whole, bound))
            continue;
        if (!any) {
            fputs("<h2>Metrics</h2>", out);
            page_table_begin((const char *[]){"metric", ">value", "", NULL}, out);
        }
        any = true;
        fputs("\n<tr>", out);
        markup_element(out, "td", "%s", bound->metric->name);
        write_value(bound->metric, value, out);
        markup_element(out, "td class='faint'", "%s%s",
                       isnan(value) ? derived_reason(whole, bound).text : bound->metric->label,
                       isnan(value) ? "" : derived_levels_text(whole, bound));
    }
    if (any)
        page_table_end(out);
}

void write_page_counters(const struct derived *whole, FILE *out)
{
    const struct counts *counts = whole->counts;
    bool multiplexed = false;
    fputs("<h2>Counters</h2>", out);
    page_table_begin((const char *[]){"event", ">count", "", "", NULL}, out);
    for (size_t i = 0; i < counts->events.count; i++) {
        const struct counts_event *event = &counts->events.items[i];
        struct remark remark = derived_remark(whole, counts->totals, i);
        const char *unit;
        counts_shown_value(event, 0, &unit);
        multiplexed |= count_is_multiplexed(&counts->totals[i]);
        fputs("\n<tr>", out);
        markup_element(out, "td class='name'", "%s", event->name);
        write_count(event, &counts->totals[i], out);
        markup_element(out, "td", "%s", unit);
        if (isnan(counts->totals[i].value))
            markup_element(out, "td class='faint'", "%s", counts_reason(counts, NULL, i));
        else if (isnan(remark.value))
            fputs("<td></td>", out);
        else
            markup_element(out, "td class='faint'", "%.*f %s", remark.decimals, remark.value,
                           remark.label);
    }
    page_table_end(out);
    if (multiplexed)
        fputs("<p class='faint'>A count with a share in brackets had a counter for that much of "
              "the time, and is scaled.</p>\n",
              out);
    write_metrics(whole, out);
}

static void write_part(const struct derived *whole, const struct counts_part *part, bool subtree,
                       const bool *shown, FILE *out)
{
    const struct counts *counts = whole->counts;
    const struct count *row = subtree ? part->subtree : part->own;
    fputs("\n<tr>", out);
    markup_element(out, subtree ? "td class='name faint'" : "td class='name'", "%*s%s",
                   3 * MIN(part->depth, DEEPEST_INDENT), "",
                   subtree ? "with descendants" : counts_part_label(counts->split, part).text);
    if (counts->split == SPLIT_REGION) {
        markup_element(out, "td class='n'", "%.0f", part->calls);
        markup_element(out, "td class='n'", "%.6f", part->elapsed_s);
    }
    for (size_t i = 0; i < counts->events.count; i++)
        if (shown[i])
            write_count(&counts->events.items[i], &row[i], out);
    ARRAY_EACH(bound, whole->metrics) {
        if (shown[counts->events.count + (size_t)(bound - whole->metrics.items)])
            write_value(bound->metric, derived_part_value(whole, bound, part, row), out);
    }
}

/* The events, and then the metrics, that some part has a value for. */
static bool *choose_columns(const struct derived *whole)
{
    const struct counts *counts = whole->counts;
    bool *shown = memory_zeroed(counts->events.count + whole->metrics.count + 1, sizeof *shown);
    ARRAY_EACH(part, counts->parts) {
        for (size_t i = 0; i < counts->events.count; i++)
            shown[i] |= !isnan(part->own[i].value);
    }
    for (size_t i = 0; i < whole->metrics.count; i++) {
        const struct bound_metric *bound = &whole->metrics.items[i];
        bool *column = &shown[counts->events.count + i];
        for (size_t part = 0; !*column && part < counts->parts.count; part++)
            *column = !isnan(derived_value(whole, bound, counts->parts.items[part].own));
        *column = *column && derived_is_headline(whole, bound);
    }
    return shown;
}

static void write_parts(const struct derived *whole, FILE *out)
{
    const struct counts *counts = whole->counts;
    const char *kind = counts_split_name(counts->split);
    AUTO_FREE bool *shown = choose_columns(whole);
    markup_element(out, "h2", "By %s", kind);
    page_table_begin(
        (const char *[]){kind, counts->split == SPLIT_REGION ? ">calls" : NULL, ">seconds", NULL},
        out);
    for (size_t i = 0; i < counts->events.count; i++) {
        const char *unit;
        counts_shown_value(&counts->events.items[i], 0, &unit);
        if (shown[i])
            markup_element(out, "th class='n'", "%s%s%s", counts->events.items[i].name,
                           unit[0] ? ", " : "", unit);
    }
    for (size_t i = 0; i < whole->metrics.count; i++)
        if (shown[counts->events.count + i])
            page_table_title(whole->metrics.items[i].metric->name, true, out);
    ARRAY_EACH(part, counts->parts) {
        write_part(whole, part, false, shown, out);
        if (counts_part_has_children(counts, part))
            write_part(whole, part, true, shown, out);
    }
    page_table_end(out);
}

static void write_job(const struct counts *counts, FILE *out)
{
    CLEANUP(memory_stream_free) struct memory_stream tables;
    write_counts_job(counts, memory_stream_open(&tables));
    char *rest = memory_stream_text(&tables);
    if (!*rest)
        return;
    fputs("<h2>The job</h2><pre>", out);
    for (char *line; (line = strsep(&rest, "\n"));) {
        markup_text(line, out);
        fputc('\n', out);
    }
    fputs("</pre>\n", out);
}

void write_counts_page(const struct count_timeline *runs, size_t count,
                       struct metric_choice metrics, FILE *out)
{
    page_begin(count == 1 && runs->sum.target[0] ? runs->sum.target : "counts", out);
    for (const struct count_timeline *run = runs; run < runs + count; run++) {
        const struct counts *counts = &run->sum;
        CLEANUP(derived_close) struct derived whole;
        derived_open(&whole, counts, metrics);
        markup_element(out, "h1", "Counts%s%s", counts->target[0] ? " for " : "", counts->target);
        write_facts(counts, out);
        page_notes(&counts->notes, out);
        write_page_topdown(&whole, out);
        write_page_counters(&whole, out);
        write_job(counts, out);
        if (run->points.count)
            write_page_plots(run, &whole, out);
        if (counts->parts.count)
            write_parts(&whole, out);
    }
}
