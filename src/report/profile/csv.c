/* The profile as CSV: a line for each row of each event. */
#include "report/csv.h"

#include "query/heap/holders.h"
#include "report/report.h"

static bool has_heap(const struct report *report)
{
    uint16_t ids[MAX_EVENTS];
    for (size_t i = report_event_ids(report, ids); i-- > 0;)
        if (report->profile->events.items[ids[i]].role == ROLE_HEAP)
            return true;
    return false;
}

static void write_row(const struct report *report, const struct result *result,
                      const struct row *row, FILE *out)
{
    uint64_t whole = result->whole[0].period;
    const struct grouping *grouping = &report->query.grouping;
    for (size_t i = 0; i < grouping->count; i++) {
        struct caption label = sample_caption(report->profile, row->sample, grouping->keys[i]);
        AUTO_FREE char *text = caption_text(label);
        fputc(',', out);
        if (!label.numeric)
            csv_write_text(label.is_absent ? "" : text, out);
        else
            fputs(caption_number(label).text, out);
    }
    fprintf(out, ",%ju,%ju,%.4f,%.4f", (uintmax_t)row->self[0].samples,
            (uintmax_t)row->self[0].period, percent_of(row->self[0].period, whole),
            percent_of(row->total_period, whole));
    if (result->has_branches)
        fprintf(out, result->has_mispredictions ? ",%ju" : ",",
                (uintmax_t)row->values.of[VALUE_MISPREDICTED]);
    if (grouping_needs(grouping, NEEDS_WAITS))
        fprintf(out, ",%d,%d", row_is_idle(row), row->sampled_period > 0);
    const char *known = known_by_phrase(row->known_ways);
    if (has_heap(report))
        fprintf(out, ",%ju,%s", (uintmax_t)row->values.of[VALUE_ALLOCATED_BYTES],
                known ? known : "");
    fputc('\n', out);
}

void write_csv_report(const struct report *report, FILE *out)
{
    uint16_t ids[MAX_EVENTS];
    fputs("event", out);
    for (size_t i = 0; i < report->query.grouping.count; i++)
        fprintf(out, ",%s", sort_keys[report->query.grouping.keys[i]].name);
    fprintf(out, ",samples,period,self_pct,total_pct%s%s%s\n",
            report->of_branches ? ",mispredicted" : "",
            grouping_needs(&report->query.grouping, NEEDS_WAITS) ? ",idle,sampled" : "",
            has_heap(report) ? ",allocated_bytes,known" : "");
    size_t count = report_event_ids(report, ids);
    for (size_t i = 0; i < count; i++) {
        CLEANUP(result_free) struct result result;
        report_run(report, ids[i], &result);
        ARRAY_EACH(row, result.rows) {
            csv_write_text(report->profile->events.items[ids[i]].name, out);
            write_row(report, &result, *row, out);
        }
    }
}
