/* The profile as JSON, written a row at a time. */
#include "query/heap/holders.h"
#include "report/json_values.h"
#include "report/report.h"

static void describe_heap(json_t *object, const struct row *row)
{
    const char *known = known_by_phrase(row->known_ways);
    json_object_set_new(object, "allocated_bytes",
                        json_count(row->values.of[VALUE_ALLOCATED_BYTES]));
    json_object_set_new(object, "allocated_at_least",
                        json_boolean(heap_allocated_is_least(&row->values)));
    json_object_set_new(object, "known", known ? json_string(known) : json_null());
    json_object_set_new(object, "few_samples",
                        json_boolean(heap_samples_are_few(row->known_ways, row->self[0])));
    if (row->values.of[VALUE_EARLIER_BYTES])
        json_object_set_new(object, "earlier_bytes",
                            json_count(row->values.of[VALUE_EARLIER_BYTES]));
}

static const char *heap_method(const struct result *result)
{
    ARRAY_EACH(row, result->all) {
        if (row->known_ways & (1U << KNOWN_BY_ALLOCATOR | 1U << KNOWN_BY_MAPPING))
            return "allocator";
    }
    return "faults";
}

static json_t *describe_row(const struct report *report, const struct result *result,
                            const struct row *row)
{
    const struct grouping *grouping = &report->query.grouping;
    json_t *object = json_object();
    for (size_t i = 0; i < grouping->count; i++) {
        struct caption label = sample_caption(report->profile, row->sample, grouping->keys[i]);
        json_object_set_new(object, sort_keys[grouping->keys[i]].name,
                            label.is_absent    ? json_null()
                            : !label.numeric   ? json_text(label.text)
                            : label.number < 0 ? json_null()
                            : label.is_time    ? json_real(seconds_from_ns((uint64_t)label.number))
                                               : json_integer(label.number));
    }
    uint64_t whole = result->whole[0].period;
    double ipc;
    json_object_set_new(object, "samples", json_count(row->self[0].samples));
    json_object_set_new(object, "period", json_count(row->self[0].period));
    json_object_set_new(object, "self_pct", json_real(percent_of(row->self[0].period, whole)));
    json_object_set_new(object, "total_pct", json_real(percent_of(row->total_period, whole)));
    if (result->has_waits)
        json_object_set_new(object, "longest_ns",
                            row->values.of[VALUE_LONGEST_NS]
                                ? json_count(row->values.of[VALUE_LONGEST_NS])
                                : json_null());
    if (result->judges_waits) {
        json_object_set_new(object, "idle", json_boolean(row_is_idle(row)));
        json_object_set_new(object, "sampled", json_boolean(row->sampled_period));
    }
    if (result->has_heap)
        describe_heap(object, row);
    if (result->has_branches) {
        struct amount cycles = {row->values.of[VALUE_TIMED_BRANCHES],
                                row->values.of[VALUE_BRANCH_CYCLES]};
        json_object_set_new(object, "mispredicted",
                            result->has_mispredictions
                                ? json_count(row->values.of[VALUE_MISPREDICTED])
                                : json_null());
        json_object_set_new(object, "cycles",
                            result->whole_values.of[VALUE_TIMED_BRANCHES]
                                ? json_count(cycles.period)
                                : json_null());
    }
    const struct names *names = report->profile->names;
    if (grouping_needs(grouping, NEEDS_LINES) && row->sample.line > LINE_LOADING)
        json_object_set_new(
            object, "path",
            json_text(pool_string(&names->strings, names->lines.items[row->sample.line].key.file)));
    if (row->has_guess)
        json_object_set_new(object, "type_guessed", json_true());
    if (row_is_inlined(report, row))
        json_object_set_new(object, "inlined", json_true());
    if (result->cycles >= 0)
        json_object_set_new(object, "ipc",
                            result_ipc(result, row, &ipc) ? json_real(ipc) : json_null());
    return object;
}

static void write_event(const struct report *report, uint16_t id, FILE *out)
{
    const struct profile_event *event = &report->profile->events.items[id];
    CLEANUP(result_free) struct result result;
    struct report by_weight = *report;
    by_weight.query.in_time_order = false;
    report_run(&by_weight, id, &result);
    json_t *summary =
        json_pack("{so so so so so sf}", "name", json_text(event->name), "samples",
                  json_count(result.whole[0].samples), "period", json_count(result.whole[0].period),
                  "lost", json_count(event->lost), "throttled", json_count(event->throttled),
                  "running_pct", 100 * profile_running_share(event));
    if (result.has_heap) {
        json_object_set_new(summary, "heap_method", json_string(heap_method(&result)));
        json_object_set_new(summary, "allocated_bytes",
                            json_count(result.whole_values.of[VALUE_ALLOCATED_BYTES]));
    }
    if (!profile_running_is_known(event))
        json_object_set_new(summary, "running_measured", json_false());
    if (report->query.children != CHILDREN_OFF)
        json_object_set_new(summary, "truncated_pct",
                            json_real(percent_of(result.truncated_period, result.whole[0].period)));
    if (report->query.children != CHILDREN_OFF)
        json_object_set_new(summary, "stackless_pct",
                            json_real(percent_of(result.stackless_period, result.whole[0].period)));
    fputs("\n {", out);
    json_write_members(summary, out);
    fputs(", \"rows\": [", out);
    ARRAY_EACH(row, result.rows) {
        fputs(row == result.rows.items ? "\n  " : ",\n  ", out);
        json_write(describe_row(report, &result, *row), out);
    }
    fputs("]}", out);
}

static json_t *describe_findings(const struct findings *findings)
{
    json_t *list = json_array();
    for (const struct finding *each = findings->list; each < findings->list + findings->count;
         each++)
        json_array_append_new(list, json_pack("{ss ss ss}", "kind", finding_types[each->kind].name,
                                              "text", each->text, "options",
                                              finding_types[each->kind].options));
    return list;
}

void write_json_report(const struct report *report, FILE *out)
{
    const struct session *session = report->session;
    uint16_t ids[MAX_EVENTS];
    json_t *head =
        json_pack("{si so so so}", "schema", 1, "duration_s",
                  session_can(session, CAN_SHOW_PRESENT) || session_can(session, CAN_SPAN_DAYS) ||
                          report_seconds(report) > 0
                      ? json_real(report_seconds(report))
                      : json_null(),
                  "target", json_text(session->target.label), "notes", json_notes(report->notes));
    json_object_set_new(head, "findings", describe_findings(&report->findings));
    if (session->origin.has_time_of_day)
        json_object_set_new(head, "start", json_string(report_start(report).text));
    if (session_method(session))
        json_object_set_new(head, "method", json_string(session_method(session)));
    if (report->profile->by_wall_time)
        json_object_set_new(head, "latency", json_true());
    fputc('{', out);
    json_write_members(head, out);
    fputs(", \"events\": [", out);
    size_t count = report_event_ids(report, ids);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? "," : "", out);
        write_event(report, ids[i], out);
    }
    fputs("]}\n", out);
}
