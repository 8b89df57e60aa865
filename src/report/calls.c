#include "report/calls.h"

#include <math.h>

#include "base/text.h"
#include "report/csv.h"
#include "report/json_values.h"

enum { MOST_HISTOGRAMS = 4, BAR_WIDTH = 40 };

struct call_histogram call_histogram_of(const struct call_row *row)
{
    struct call_histogram histogram = {0};
    size_t shown = 0;
    for (uint32_t first = 0; first < CALL_BUCKETS; first += CALL_STEPS) {
        uint64_t calls = 0;
        for (uint32_t i = first; i < first + CALL_STEPS; i++)
            calls += row->buckets[i];
        if (!calls && !shown)
            continue;
        histogram.bars[shown].from_ns = call_bucket_ns(first);
        histogram.bars[shown++].calls = calls;
        histogram.count = calls ? shown : histogram.count;
        histogram.highest = MAX(histogram.highest, calls);
    }
    return histogram;
}

static void write_escaped(const char *before, const char *text, const char *after, FILE *out)
{
    AUTO_FREE char *safe = text_escape(text, TEXT_PRINTABLE);
    fprintf(out, "%s%s%s", before, safe, after);
}

static int counter_width(const struct call_table *table, size_t index)
{
    return (int)MAX(strlen(table->counter_names[index]), 8);
}

static void write_text_row(const struct call_table *table, const struct call_row *row, FILE *out)
{
    fprintf(out, "%11s %8s", text_grouped(row->count).text,
            text_compact((double)row->count / fmax(row->seconds, 1e-9)).text);
    if (table->has_system_calls)
        fprintf(out, " %8s", row->errors ? text_grouped(row->errors).text : "");
    const uint64_t times_ns[] = {row->total_ns, row->total_ns / MAX(row->timed, 1),
                                 call_row_percentile_ns(row, 50), call_row_percentile_ns(row, 99),
                                 row->longest_ns};
    for (size_t i = 0; i < COUNT_OF(times_ns); i++)
        fprintf(out, " %9s", row->timed ? text_duration(times_ns[i]).text : "-");
    for (size_t i = 0; i < table->counter_count; i++)
        fprintf(out, " %*s", counter_width(table, i), call_counter_text(row->counters[i]).text);
    write_escaped("  ", row->name, "", out);
    if (row->object || row->errors)
        write_escaped("  (", row->object ? row->object : call_row_codes(row).text, ")", out);
    fputs(row->is_taken_off ? "  [probes taken off]\n" : "\n", out);
}

static void write_histogram(const struct call_row *row, FILE *out)
{
    struct call_histogram histogram = call_histogram_of(row);
    write_escaped("\n# ", row->name, "", out);
    fprintf(out, ": its probes cost about %s a call, and times below that are rough\n",
            text_duration((uint64_t)row->cost_ns).text);
    for (size_t i = 0; i < histogram.count; i++) {
        uint64_t calls = histogram.bars[i].calls;
        fprintf(out, "  from %9s %11s  ", text_duration(histogram.bars[i].from_ns).text,
                text_grouped(calls).text);
        double length = (double)calls / (double)histogram.highest * BAR_WIDTH;
        for (int drawn = 0; drawn < length; drawn++)
            fputc('#', out);
        fputc('\n', out);
    }
}

void write_calls_text(const struct call_table *table, FILE *out)
{
    write_escaped("# pmutop: calls of ", table->target, "", out);
    fprintf(out, ", %.2f s\n", table->seconds);
    ARRAY_EACH(note, table->notes.list)
        write_escaped("# note: ", note->text, "\n", out);
    ARRAY_EACH(row, table->rows) {
        if (row->remark[0] && !row->is_taken_off) {
            write_escaped("# note: ", row->name, ": ", out);
            write_escaped("", row->remark, "\n", out);
        }
    }
    fprintf(out, "%s\n#     calls  calls/s%s     total      mean       p50       p99   longest",
            table->counter_count ? "# counters are for one call\n" : "",
            table->has_system_calls ? "   errors" : "");
    for (size_t i = 0; i < table->counter_count; i++) {
        AUTO_FREE char *name = text_escape(table->counter_names[i], TEXT_PRINTABLE);
        fprintf(out, " %*s", counter_width(table, i), name);
    }
    fputs("  name\n", out);
    ARRAY_EACH(row, table->rows)
        write_text_row(table, row, out);
    for (size_t i = 0; i < MIN(table->rows.count, MOST_HISTOGRAMS); i++)
        if (table->rows.items[i].object && table->rows.items[i].timed)
            write_histogram(&table->rows.items[i], out);
}

static json_t *json_time(const struct call_row *row, uint64_t ns)
{
    return row->timed ? json_count(ns) : json_null();
}

static json_t *json_counters(const struct call_table *table, const struct call_row *row,
                             double calls)
{
    json_t *counters = json_object();
    for (size_t i = 0; i < table->counter_count; i++)
        json_object_set_new(counters, table->counter_names[i],
                            isnan(row->counters[i]) ? json_null()
                                                    : json_real(row->counters[i] * calls));
    return counters;
}

static json_t *describe_row(const struct call_table *table, const struct call_row *row)
{
    struct call_histogram histogram = call_histogram_of(row);
    json_t *bars = json_array();
    json_t *codes = json_object();
    for (size_t i = 0; i < histogram.count; i++)
        json_array_append_new(bars,
                              json_pack("{so so}", "from_ns", json_count(histogram.bars[i].from_ns),
                                        "count", json_count(histogram.bars[i].calls)));
    for (size_t i = 0; i < CALL_MOST_CODES && row->codes[i].count; i++)
        json_object_set_new(codes, error_code_name(row->codes[i].code).text,
                            json_count(row->codes[i].count));
    json_t *object = json_pack(
        "{so so so so so so so so so so so so so}", "name", json_text(row->name), "dso",
        row->object ? json_text(row->object) : json_null(), "count", json_count(row->count),
        "timed", json_count(row->timed), "errors",
        row->object ? json_null() : json_count(row->errors), "error_codes", codes, "total_ns",
        row->count ? json_time(row, row->total_ns) : json_count(0), "p50_ns",
        json_time(row, call_row_percentile_ns(row, 50)), "p99_ns",
        json_time(row, call_row_percentile_ns(row, 99)), "max_ns", json_time(row, row->longest_ns),
        "counters", json_counters(table, row, (double)row->timed), "counters_per_call",
        json_counters(table, row, 1), "histogram", bars);
    if (row->object) {
        json_object_set_new(object, "probe_ns", json_real(row->cost_ns));
        json_object_set_new(object, "taken_off", json_boolean(row->is_taken_off));
    }
    if (row->remark[0])
        json_object_set_new(object, "remark", json_text(row->remark));
    return object;
}

void write_calls_json(const struct call_table *table, FILE *out)
{
    json_t *calls = json_array();
    ARRAY_EACH(row, table->rows)
        json_array_append_new(calls, describe_row(table, row));
    json_write_document(json_pack("{si sf so so so}", "schema", 1, "duration_s", table->seconds,
                                  "target", json_text(table->target), "notes",
                                  json_notes(&table->notes), "calls", calls),
                        out);
}

void write_calls_csv(const struct call_table *table, FILE *out)
{
    fputs("name,dso,count,timed,errors,total_ns,p50_ns,p99_ns,max_ns,taken_off", out);
    for (size_t i = 0; i < table->counter_count; i++) {
        fputc(',', out);
        csv_write_text(table->counter_names[i], out);
    }
    ARRAY_EACH(row, table->rows) {
        fputc('\n', out);
        csv_write_text(row->name, out);
        fputc(',', out);
        csv_write_text(row->object ? row->object : "", out);
        fprintf(out, ",%ju,%ju,%ju", (uintmax_t)row->count, (uintmax_t)row->timed,
                (uintmax_t)row->errors);
        if (row->timed)
            fprintf(out, ",%ju,%ju,%ju,%ju", (uintmax_t)row->total_ns,
                    (uintmax_t)call_row_percentile_ns(row, 50),
                    (uintmax_t)call_row_percentile_ns(row, 99), (uintmax_t)row->longest_ns);
        else
            fputs(",,,,", out);
        fprintf(out, ",%d", row->is_taken_off);
        for (size_t i = 0; i < table->counter_count; i++)
            fprintf(out, isnan(row->counters[i]) ? "," : ",%.0f",
                    row->counters[i] * (double)row->timed);
    }
    fputc('\n', out);
}
