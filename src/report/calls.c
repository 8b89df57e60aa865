#include "report/calls.h"

#include <math.h>

#include "base/text.h"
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

static char *notes_text(const struct call_table *calls)
{
    CLEANUP(memory_stream_free) struct memory_stream text;
    FILE *out = memory_stream_open(&text);
    write_escaped("# pmutop: calls of ", calls->target, "", out);
    fprintf(out, ", %.2f s\n", calls->seconds);
    ARRAY_EACH(note, calls->notes.list)
        write_escaped("# note: ", note->text, "\n", out);
    ARRAY_EACH(row, calls->rows) {
        if (row->remark[0] && !row->is_taken_off) {
            write_escaped("# note: ", row->name, ": ", out);
            write_escaped("", row->remark, "\n", out);
        }
    }
    fputs(calls->counter_count ? "# counters are for one call\n\n" : "\n", out);
    return memory_copy_string(memory_stream_text(&text));
}

static char *histograms_text(const struct call_table *calls)
{
    CLEANUP(memory_stream_free) struct memory_stream text;
    FILE *out = memory_stream_open(&text);
    for (size_t i = 0; i < MIN(calls->rows.count, MOST_HISTOGRAMS); i++)
        if (calls->rows.items[i].object && calls->rows.items[i].timed)
            write_histogram(&calls->rows.items[i], out);
    return memory_copy_string(memory_stream_text(&text));
}

static json_t *json_counters(const struct call_table *table, const struct call_row *row,
                             double calls)
{
    json_t *counters = json_object();
    for (size_t i = 0; i < table->counter_count; i++)
        json_object_set_new(
            counters, table->counter_names[i],
            isnan(row->counters[i])
                ? json_null()
                : json_real(calls == 1 ? row->counters[i] : round(row->counters[i] * calls)));
    return counters;
}

static json_t *json_histogram(const struct call_row *row)
{
    struct call_histogram histogram = call_histogram_of(row);
    json_t *bars = json_array();
    for (size_t i = 0; i < histogram.count; i++)
        json_array_append_new(bars,
                              json_pack("{so so}", "from_ns", json_count(histogram.bars[i].from_ns),
                                        "count", json_count(histogram.bars[i].calls)));
    return bars;
}

static json_t *json_codes(const struct call_row *row)
{
    json_t *codes = json_object();
    for (size_t i = 0; i < CALL_MOST_CODES && row->codes[i].count; i++)
        json_object_set_new(codes, error_code_name(row->codes[i].code).text,
                            json_count(row->codes[i].count));
    return codes;
}

static json_t *json_document(const struct call_table *calls)
{
    json_t *refused = json_array();
    ARRAY_EACH(each, calls->refusals.list)
        json_array_append_new(refused, json_pack("{so so so}", "name", json_text(each->name), "dso",
                                                 json_text(each->object), "reason",
                                                 json_text(each->reason)));
    return json_pack("{si sf so so sn so}", "schema", 1, "duration_s", calls->seconds, "target",
                     json_text(calls->target), "notes", json_notes(&calls->notes), "calls",
                     "refused", refused);
}

/* add_row() has its cells in this order. */
static void add_columns(const struct call_table *calls, struct plain_table *table)
{
    const struct plain_column columns[] = {
        {"name", .formats = IN_DATA},
        {"dso", .formats = IN_DATA},
        {"count", IN_ALL, "#     calls", .width = 11},
        {"calls/s", IN_TEXT, NULL, .width = 8},
        {"timed", .formats = IN_DATA},
        {"errors", IN_CSV | (calls->has_system_calls ? IN_TEXT : 0), NULL, .width = 8},
        {"errors", .formats = IN_JSON},
        {"error_codes", .formats = IN_JSON},
        {"total_ns", IN_TEXT | IN_CSV, "total", .width = 9},
        {"total_ns", .formats = IN_JSON},
        {"mean", IN_TEXT, NULL, .width = 9},
        {"p50_ns", IN_ALL, "p50", .width = 9},
        {"p99_ns", IN_ALL, "p99", .width = 9},
        {"max_ns", IN_ALL, "longest", .width = 9},
        {"counters", .formats = IN_JSON},
        {"counters_per_call", .formats = IN_JSON},
        {"histogram", .formats = IN_JSON},
        {"probe_ns", .formats = IN_JSON},
        {"taken_off", .formats = IN_JSON},
        {"taken_off", .formats = IN_CSV},
        {"remark", .formats = IN_JSON}};
    plain_table_add_columns(table, columns, COUNT_OF(columns));
    for (size_t i = 0; i < calls->counter_count; i++) {
        const char *name = calls->counter_names[i];
        struct plain_column counter = {name, IN_TEXT | IN_CSV, NULL, (int)MAX(strlen(name), 8),
                                       true};
        plain_table_add_columns(table, &counter, 1);
    }
    plain_table_add_columns(table, &(struct plain_column){"name", .formats = IN_TEXT}, 1);
}

static void add_time(struct plain_table *table, const struct call_row *row, uint64_t ns)
{
    struct number_text shown = text_duration(ns);
    struct plain_cell cell = row->timed ? plain_count(ns, shown.text) : plain_text(NULL);
    plain_table_add_cells(table, &cell, 1);
}

static void add_whole_name(struct plain_table *table, const struct call_row *row)
{
    CLEANUP(memory_stream_free) struct memory_stream text;
    FILE *out = memory_stream_open(&text);
    fputs(row->name, out);
    if (row->object || row->errors)
        fprintf(out, "  (%s)", row->object ? row->object : call_row_codes(row).text);
    fputs(row->is_taken_off ? "  [probes taken off]" : "", out);
    plain_table_add_text(table, memory_stream_text(&text));
}

static void add_row(const struct call_table *calls, const struct call_row *row,
                    struct plain_table *table)
{
    const struct plain_cell absent = {.kind = CELL_ABSENT};
    const struct plain_cell taken_off = {CELL_FLAG, .count = row->is_taken_off};
    struct number_text rate = text_compact((double)row->count / fmax(row->seconds, 1e-9));
    const struct plain_cell counts[] = {plain_text(row->name),
                                        plain_text(row->object),
                                        plain_count(row->count, NULL),
                                        plain_text(rate.text),
                                        plain_count(row->timed, NULL),
                                        plain_count(row->errors, row->errors ? NULL : ""),
                                        row->object ? plain_text(NULL)
                                                    : plain_count(row->errors, NULL),
                                        plain_json(json_codes(row))};
    plain_table_add_cells(table, counts, COUNT_OF(counts));
    add_time(table, row, row->total_ns);
    if (row->count)
        add_time(table, row, row->total_ns);
    else
        plain_table_add_cells(table, &(struct plain_cell){.kind = CELL_COUNT}, 1);
    add_time(table, row, row->total_ns / MAX(row->timed, 1));
    add_time(table, row, call_row_percentile_ns(row, 50));
    add_time(table, row, call_row_percentile_ns(row, 99));
    add_time(table, row, row->longest_ns);
    const struct plain_cell details[] = {plain_json(json_counters(calls, row, (double)row->timed)),
                                         plain_json(json_counters(calls, row, 1)),
                                         plain_json(json_histogram(row)),
                                         row->object ? plain_number(row->cost_ns, NULL) : absent,
                                         row->object ? taken_off : absent,
                                         taken_off,
                                         row->remark[0] ? plain_text(row->remark) : absent};
    plain_table_add_cells(table, details, COUNT_OF(details));
    for (size_t i = 0; i < calls->counter_count; i++) {
        struct call_text shown = call_counter_text(row->counters[i]);
        struct plain_cell cell = plain_number(round(row->counters[i] * (double)row->timed), NULL);
        cell.text = shown.text;
        plain_table_add_cells(table, &cell, 1);
    }
    add_whole_name(table, row);
}

void calls_tabulate(const struct call_table *calls, struct plain_table *table)
{
    add_columns(calls, table);
    ARRAY_EACH(row, calls->rows)
        add_row(calls, row, table);
    table->text_before = notes_text(calls);
    table->text_after = histograms_text(calls);
    table->document = json_document(calls);
    table->rows_name = "calls";
}
