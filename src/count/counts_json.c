#include "count/counts_json.h"

#include "count/json_text.h"

enum { SCHEMA = 1, MOST_SAVED_METRICS = 1024 };

/* An unknown REAL or WHOLE, an empty TEXT and a false FLAG are left out unless `always`: then they
 * are null. */
struct json_field {
    const char *name; /* NULL ends a table */
    size_t offset, size;
    enum { REAL, WHOLE, ID, TEXT, FLAG } kind;
    bool always;
};

#define FIELD(type, name, kind, member, always)                                                    \
    {                                                                                              \
        name, offsetof(struct type, member), sizeof(((struct type *)0)->member), kind, always      \
    }
#define PART_ID(member) FIELD(counts_part, #member, ID, member, true)

static const struct json_field document_fields[] = {
    FIELD(counts, "time_s", REAL, time_s, false),
    FIELD(counts, "elapsed_s", REAL, elapsed_s, true),
    FIELD(counts, "elapsed_spread_pct", REAL, elapsed_spread_pct, false),
    FIELD(counts, "target", TEXT, target, false),
    FIELD(counts, "method", TEXT, method, false),
    FIELD(counts, "domain", TEXT, domain, false),
    FIELD(counts, "rank", WHOLE, rank, false),
    FIELD(counts, "ranks", WHOLE, ranks, false),
    FIELD(counts, "runs", WHOLE, runs, false),
    FIELD(counts, "exit_status", WHOLE, exit_status, false),
    FIELD(counts, "user_s", REAL, user_s, false),
    FIELD(counts, "system_s", REAL, system_s, false),
    FIELD(counts, "peak_memory_bytes", WHOLE, peak_memory_bytes, false),
    {0},
};

static const struct json_field machine_fields[] = {
    FIELD(counts_machine, "host", TEXT, host, false),
    FIELD(counts_machine, "model", TEXT, model, false),
    FIELD(counts_machine, "clock_mhz", REAL, clock_mhz, true),
    FIELD(counts_machine, "l1_line_bytes", WHOLE, l1_line_bytes, true),
    FIELD(counts_machine, "l2_line_bytes", WHOLE, l2_line_bytes, true),
    FIELD(counts_machine, "l1_bytes", WHOLE, cache_bytes[0], false),
    FIELD(counts_machine, "l2_bytes", WHOLE, cache_bytes[1], false),
    FIELD(counts_machine, "l3_bytes", WHOLE, cache_bytes[2], false),
    {0},
};

static const struct json_field event_fields[] = {
    FIELD(counts_event, "event", TEXT, name, true),
    FIELD(counts_event, "unit", TEXT, unit, false),
    FIELD(counts_event, "per_node", FLAG, per_node, false),
    {0},
};

static const struct json_field count_fields[] = {
    FIELD(count, "value", WHOLE, value, true),
    FIELD(count, "running_pct", REAL, running_pct, false),
    FIELD(count, "running_ns", WHOLE, running_ns, false),
    FIELD(count, "spread_pct", REAL, spread_pct, false),
    {0},
};

static const struct json_field mpi_fields[] = {
    FIELD(counts_mpi, "mpi_s", REAL, mpi_s, true),
    FIELD(counts_mpi, "application_s", REAL, application_s, true),
    FIELD(counts_mpi, "reason", TEXT, reason, false),
    {0},
};

static const struct json_field call_fields[] = {
    FIELD(mpi_call, "name", TEXT, name, false),   FIELD(mpi_call, "kind", TEXT, kind, false),
    FIELD(mpi_call, "calls", WHOLE, calls, true), FIELD(mpi_call, "time_s", REAL, time_s, true),
    FIELD(mpi_call, "bytes", WHOLE, bytes, true), {0},
};

static const struct json_field job_fields[] = {
    FIELD(counts_job, "ranks", WHOLE, ranks, true),
    FIELD(counts_job, "nodes", WHOLE, nodes, true),
    FIELD(counts_job, "slowest_rank", WHOLE, slowest_rank, true),
    {0},
};

static const struct json_field spread_fields[] = {
    FIELD(rank_spread, "name", TEXT, name, false),
    FIELD(rank_spread, "minimum", WHOLE, minimum, true),
    FIELD(rank_spread, "mean", WHOLE, mean, true),
    FIELD(rank_spread, "maximum", WHOLE, maximum, true),
    FIELD(rank_spread, "minimum_rank", WHOLE, minimum_rank, true),
    FIELD(rank_spread, "maximum_rank", WHOLE, maximum_rank, true),
    FIELD(rank_spread, "ranks", WHOLE, ranks, true),
    {0},
};

static const struct {
    const char *name;
    struct json_field fields[9];
} splits[] = {
    [SPLIT_CPU] = {"cpus", {PART_ID(cpu)}},
    [SPLIT_CORE] = {"cores", {PART_ID(socket), PART_ID(die), PART_ID(core), PART_ID(cpu_count)}},
    [SPLIT_DIE] = {"dies", {PART_ID(socket), PART_ID(die), PART_ID(cpu_count)}},
    [SPLIT_NODE] = {"numa_nodes", {PART_ID(node), PART_ID(cpu_count)}},
    [SPLIT_SOCKET] = {"sockets", {PART_ID(socket), PART_ID(cpu_count)}},
    [SPLIT_THREAD] = {"threads",
                      {PART_ID(tid), PART_ID(pid), FIELD(counts_part, "comm", TEXT, comm, true)}},
    [SPLIT_PROCESS] = {"processes",
                       {PART_ID(pid), PART_ID(ppid), FIELD(counts_part, "comm", TEXT, comm, true)}},
    [SPLIT_REGION] = {"regions",
                      {FIELD(counts_part, "name", TEXT, region, true), PART_ID(depth), PART_ID(tid),
                       PART_ID(pid), FIELD(counts_part, "comm", TEXT, comm, true),
                       FIELD(counts_part, "calls", WHOLE, calls, true),
                       FIELD(counts_part, "begin_s", REAL, begin_s, false),
                       FIELD(counts_part, "elapsed_s", REAL, elapsed_s, true)}},
};

static json_t *field_value(const struct json_field *field, const void *at)
{
    if (field->kind == TEXT)
        return *(const char *)at || field->always ? json_text(at) : NULL;
    if (field->kind == FLAG)
        return *(const bool *)at ? json_true() : NULL;
    if (field->kind == ID)
        return json_integer(*(const int *)at);
    double number = *(const double *)at;
    if (!isfinite(number))
        return field->always ? json_null() : NULL;
    bool whole = field->kind == WHOLE && number == floor(number) && fabs(number) < 9e18;
    return whole ? json_integer((json_int_t)number) : json_real(number);
}

static json_t *put_fields(json_t *object, const struct json_field *fields, const void *record)
{
    for (const struct json_field *field = fields; field->name; field++) {
        json_t *value = field_value(field, (const char *)record + field->offset);
        if (value)
            json_object_set_new(object, field->name, value);
    }
    return object;
}

static json_t *row_to_json(const struct counts *counts, const struct counts_part *part,
                           const struct count *row)
{
    json_t *list = json_array();
    for (size_t i = 0; i < counts->events.count; i++) {
        if (row[i].absent)
            continue;
        json_t *object = put_fields(json_object(), event_fields, &counts->events.items[i]);
        put_fields(object, count_fields, &row[i]);
        if (isnan(row[i].value))
            json_object_set_new(object, "reason", json_text(counts_reason(counts, part, i)));
        json_array_append_new(list, object);
    }
    return list;
}

static void put_job(json_t *document, const struct counts *counts)
{
    if (!isnan(counts->mpi.mpi_s) || counts->mpi.reason[0]) {
        json_t *mpi = put_fields(json_object(), mpi_fields, &counts->mpi);
        json_t *calls = isnan(counts->mpi.mpi_s) ? json_null() : json_array();
        ARRAY_EACH(call, counts->mpi.calls)
            json_array_append_new(calls, put_fields(json_object(), call_fields, call));
        json_object_set_new(mpi, "calls", calls);
        json_object_set_new(document, "mpi", mpi);
    }
    if (!isnan(counts->job.ranks)) {
        json_t *job = put_fields(json_object(), job_fields, &counts->job);
        json_t *spreads = json_array();
        ARRAY_EACH(spread, counts->job.spreads)
            json_array_append_new(spreads, put_fields(json_object(), spread_fields, spread));
        json_object_set_new(job, "spread", spreads);
        json_object_set_new(document, "job", job);
    }
}

json_t *counts_to_json(const struct counts *counts, struct metrics_source source)
{
    json_t *document = put_fields(json_pack("{si}", "schema", SCHEMA), document_fields, counts);
    json_t *notes = json_array();
    ARRAY_EACH(note, counts->notes.list)
        json_array_append_new(notes, json_text(note->text));
    json_object_set_new(document, "notes", notes);
    json_object_set_new(document, "machine",
                        put_fields(json_object(), machine_fields, &counts->machine));
    json_object_set_new(document, "counters", row_to_json(counts, NULL, counts->totals));
    json_object_set_new(document, "metrics", source.describe(source.context, NULL));
    put_job(document, counts);
    if (counts->split == SPLIT_NONE)
        return document;
    json_t *parts = json_array();
    ARRAY_EACH(part, counts->parts) {
        json_t *object = put_fields(json_object(), splits[counts->split].fields, part);
        json_object_set_new(object, "counters", row_to_json(counts, part, part->own));
        json_object_set_new(object, "metrics", source.describe(source.context, part));
        if (part->subtree)
            json_object_set_new(object, "subtree", row_to_json(counts, part, part->subtree));
        json_array_append_new(parts, object);
    }
    json_object_set_new(document, splits[counts->split].name, parts);
    return document;
}

/* A member that is null counts as left out. */
static const json_t *member_of(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

static bool get_fields(const json_t *object, const struct json_field *fields, void *record,
                       const char *where, struct error *error)
{
    if (!json_is_object(object))
        return fail(error, 0, "%s is not an object", where);
    for (const struct json_field *field = fields; field->name; field++) {
        const json_t *value = member_of(object, field->name);
        void *at = (char *)record + field->offset;
        double number = json_number_value(value);
        if (!value)
            continue;
        if (field->kind == FLAG)
            *(bool *)at = json_is_true(value);
        else if (field->kind == TEXT && json_is_string(value))
            text_copy(at, field->size, json_string_value(value));
        else if (field->kind == TEXT)
            return fail(error, 0, "\"%s\" of %s is not a string", field->name, where);
        else if (!json_is_number(value) || number < 0 || (field->kind == ID && number > INT32_MAX))
            return fail(error, 0, "\"%s\" of %s is not a number from 0 up", field->name, where);
        else if (field->kind == ID)
            *(int *)at = (int)number;
        else
            *(double *)at = number;
    }
    return true;
}

static bool is_list(const json_t *list, const char *name, struct error *error)
{
    return !list || json_is_array(list) || fail(error, 0, "\"%s\" is not a list", name);
}

static bool get_event(const json_t *item, struct counts_event *event, struct error *error)
{
    *event = (struct counts_event){0};
    return get_fields(item, event_fields, event, "a counter", error) &&
           (event->name[0] || fail(error, 0, "a counter has no \"event\""));
}

/* An event may be listed twice, so each entry takes the first place that is still free. */
static bool get_row(const struct counts *counts, const json_t *list, struct counts_part *part,
                    struct count *row, struct error *error)
{
    size_t index;
    const json_t *item;
    json_array_foreach(list, index, item)
    {
        struct counts_event event;
        if (!get_event(item, &event, error))
            return false;
        size_t i = 0;
        while (i < counts->events.count &&
               !(row[i].absent && text_equal(counts->events.items[i].name, event.name)))
            i++;
        if (i == counts->events.count)
            return fail(error, 0, "the event '%s' is missing from the totals", event.name);
        row[i].absent = false;
        if (!get_fields(item, count_fields, &row[i], event.name, error))
            return false;
        const char *reason = json_string_value(json_object_get(item, "reason"));
        if (!reason || !isnan(row[i].value) || row[i].running_pct == 0)
            continue;
        if (!part)
            text_copy(counts->events.items[i].reason, sizeof event.reason, reason);
        else if (!counts->events.items[i].reason[0])
            text_copy(part->reason, sizeof part->reason, reason);
    }
    return true;
}

static void get_saved_metrics(struct counts *counts, const json_t *document)
{
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)member_of(document, "metrics"), name, value)
    {
        struct saved_metric metric = {"",
                                      "the file has no value of it for this span, and no formula"};
        const json_t *reason = member_of(member_of(document, "metric_reasons"), name);
        text_copy(metric.name, sizeof metric.name, name);
        if (json_is_string(reason))
            text_copy(metric.reason, sizeof metric.reason, json_string_value(reason));
        if (counts->saved_metrics.count < MOST_SAVED_METRICS)
            ARRAY_PUSH(counts->saved_metrics, metric);
    }
}

static void get_metric_values(const struct counts *counts, const json_t *owner, struct count *row)
{
    for (size_t i = 0; i < counts->saved_metrics.count; i++) {
        const json_t *value =
            member_of(member_of(owner, "metrics"), counts->saved_metrics.items[i].name);
        row[counts->events.count + i].value =
            json_is_number(value) ? json_number_value(value) : NAN;
    }
}

/* A process goes under its parent if that is among the ancestors of the one before it. */
static int depth_of_last(const struct counts *counts)
{
    const struct counts_part *last = &ARRAY_LAST(counts->parts);
    int below = INT32_MAX;
    for (const struct counts_part *part = last; below && part-- > counts->parts.items;) {
        if (part->depth < below && part->pid == last->ppid)
            return part->depth + 1;
        below = MIN(below, part->depth);
    }
    return 0;
}

static bool get_part(struct counts *counts, const json_t *item, struct error *error)
{
    ARRAY_PUSH(counts->parts, (struct counts_part){.begin_s = NAN, .own = counts_new_row(counts)});
    struct counts_part *part = &ARRAY_LAST(counts->parts);
    const json_t *own = member_of(item, "counters");
    const json_t *subtree = member_of(item, "subtree");
    char where[64];
    text_format(where, sizeof where, "entry %zu of \"%s\"", counts->parts.count,
                splits[counts->split].name);
    if (!get_fields(item, splits[counts->split].fields, part, where, error) ||
        !is_list(own, "counters", error) || !is_list(subtree, "subtree", error))
        return false;
    if (counts->split == SPLIT_PROCESS)
        part->depth = depth_of_last(counts);
    get_metric_values(counts, item, part->own);
    part->subtree = subtree ? counts_new_row(counts) : NULL;
    return get_row(counts, own, part, part->own, error) &&
           (!subtree || get_row(counts, subtree, part, part->subtree, error));
}

static bool get_parts(struct counts *counts, const json_t *document, struct error *error)
{
    for (size_t split = SPLIT_CPU; split < COUNT_OF(splits) && !counts->split; split++) {
        const json_t *list = member_of(document, splits[split].name);
        if (!is_list(list, splits[split].name, error))
            return false;
        counts->split = list ? (enum split)split : SPLIT_NONE;
        for (size_t i = 0; i < json_array_size(list); i++)
            if (!get_part(counts, json_array_get(list, i), error))
                return false;
    }
    return true;
}

static bool get_job(struct counts *counts, const json_t *document, struct error *error)
{
    const json_t *mpi = member_of(document, "mpi");
    const json_t *job = member_of(document, "job");
    const json_t *calls = member_of(mpi, "calls");
    const json_t *spreads = member_of(job, "spread");
    bool valid = (!mpi || get_fields(mpi, mpi_fields, &counts->mpi, "\"mpi\"", error)) &&
                 (!job || get_fields(job, job_fields, &counts->job, "\"job\"", error)) &&
                 is_list(calls, "calls", error) && is_list(spreads, "spread", error);
    for (size_t i = 0; valid && i < json_array_size(calls); i++) {
        ARRAY_EXTEND(counts->mpi.calls, i + 1);
        valid = get_fields(json_array_get(calls, i), call_fields, &ARRAY_LAST(counts->mpi.calls),
                           "an MPI call", error);
    }
    for (size_t i = 0; valid && i < json_array_size(spreads); i++) {
        ARRAY_EXTEND(counts->job.spreads, i + 1);
        valid = get_fields(json_array_get(spreads, i), spread_fields,
                           &ARRAY_LAST(counts->job.spreads), "a spread", error);
    }
    return valid;
}

static bool check_kind(const json_t *document, struct error *error)
{
    const json_t *schema = member_of(document, "schema");
    if (schema && json_number_value(schema) != SCHEMA) {
        error_set(error, false, 0, "its \"schema\" is not %d", SCHEMA);
        return fail_fix(error, "a later pmutop may have written it: open it with that one");
    }
    if (json_is_array(member_of(document, "counters")))
        return true;
    error_set(error, false, 0, "it has no list of \"counters\", so it holds no saved counts");
    return fail_fix(error, "`pmutop stat --format json -o FILE` saves counts");
}

bool counts_from_json(struct counts *counts, const json_t *document, struct error *error)
{
    const json_t *machine = member_of(document, "machine");
    const json_t *totals = member_of(document, "counters");
    const json_t *notes = member_of(document, "notes");
    counts_init(counts);
    if (!check_kind(document, error) ||
        !get_fields(document, document_fields, counts, "the document", error) ||
        (machine && !get_fields(machine, machine_fields, &counts->machine, "\"machine\"", error)))
        return false;
    if (json_array_size(totals) > MAX_EVENTS)
        return fail(error, 0, "it has more than %d counters", MAX_EVENTS);
    ARRAY_EXTEND(counts->events, json_array_size(totals));
    for (size_t i = 0; i < counts->events.count; i++)
        if (!get_event(json_array_get(totals, i), &counts->events.items[i], error))
            return false;
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const char *text = json_string_value(json_array_get(notes, i));
        if (text)
            notes_set(&counts->notes, text_grouped(i).text, "%s", text);
    }
    get_saved_metrics(counts, document);
    counts->totals = counts_new_row(counts);
    get_metric_values(counts, document, counts->totals);
    return get_row(counts, totals, NULL, counts->totals, error) &&
           get_parts(counts, document, error) && get_job(counts, document, error);
}
