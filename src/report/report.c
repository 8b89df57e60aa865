#include "report/report.h"

#include "base/user/calendar.h"
#include "profile/inlining.h"
#include "query/data/field_table.h"
#include "query/data/sharing.h"
#include "query/rates.h"

struct report report_of(struct session *session, const struct query *query)
{
    return (struct report){
        session,
        &session->profile,
        &session->notes,
        *query,
        .only_event = -1,
        .of_branches = grouping_needs(&query->grouping, NEEDS_BRANCHES),
        .findings = findings_of(&session->readings, &session->profile, query->selection.range)};
}

size_t report_event_ids(const struct report *report, uint16_t ids[MAX_EVENTS])
{
    if (report->only_event >= 0) {
        ids[0] = (uint16_t)report->only_event;
        return 1;
    }
    size_t count = profile_event_ids(report->profile, ids, MAX_EVENTS);
    size_t kept = 0;
    for (size_t i = 0; i < MIN(count, MAX_EVENTS); i++) {
        uint16_t branch_event = report->profile->events.items[ids[i]].branch_event;
        if (!report->of_branches || branch_event)
            ids[kept++] = report->of_branches ? branch_event : ids[i];
    }
    if (grouping_is_of_tasks(&report->query.grouping))
        kept += profile_process_event_ids(report->profile, ids + kept, MAX_EVENTS - kept);
    return kept;
}

void report_run(const struct report *report, uint16_t event, struct result *result)
{
    struct profile *profile = report->profile;
    struct query query = report->query;
    query.events[0] = event;
    query.event_count = 1;
    query.ranked = 0;
    query.trend_length = 0;
    query.finds_programs = false;
    query.ranks_any_event = report->text.joins_events && !report->of_branches;
    for (size_t id = event + 1U; query.ranks_any_event && id < profile->events.count; id++)
        if (!profile->events.items[id].dropped && query.event_count < QUERY_MAX_EVENTS)
            query.events[query.event_count++] = (uint16_t)id;
    bool wants_ipc = profile->events.items[event].role == ROLE_CYCLES && !query.ranks_any_event;
    for (size_t id = 0; wants_ipc && id < profile->events.count; id++) {
        const struct profile_event *other = &profile->events.items[id];
        if (other->role == ROLE_INSTRUCTIONS && !other->dropped &&
            query.event_count < QUERY_MAX_EVENTS)
            query.events[query.event_count++] = (uint16_t)id;
    }
    query_run(profile, &query, result);
}

bool row_is_inlined(const struct report *report, const struct row *row)
{
    return grouping_has(&report->query.grouping, SORT_SYMBOL) &&
           report->profile->names->functions.items[row->sample.function].inlined;
}

double report_seconds(const struct report *report)
{
    return profile_seconds(report->profile, report->query.selection.range, 0);
}

struct number_text report_start(const struct report *report)
{
    const struct origin *origin = &report->session->origin;
    uint64_t begin_ns = profile_clip(report->profile, report->query.selection.range).begin_ns;
    return origin->has_time_of_day ? calendar_rfc3339(begin_ns + origin->to_unix_ns)
                                   : (struct number_text){""};
}

struct event_summary report_event_summary(const struct profile_event *event,
                                          const struct result *result)
{
    struct event_summary summary;
    struct amount whole = result->whole[0];
    if (event->counts_branches) {
        text_format(summary.text, sizeof summary.text, "%s branches",
                    text_grouped(whole.samples).text);
        if (event->tells_mispredictions)
            text_append(summary.text, sizeof summary.text, ", %s mispredicted",
                        text_grouped(result->whole_values.of[VALUE_MISPREDICTED]).text);
        return summary;
    }
    if (event->of_processes) {
        text_copy(summary.text, sizeof summary.text, period_text(event, whole.period).text);
        return summary;
    }
    text_format(
        summary.text, sizeof summary.text, "%s %s%s, %s, lost %s", text_grouped(whole.samples).text,
        event->role == ROLE_WAITING && !text_starts_with(event->name, "wall") ? "wait" : "sample",
        whole.samples == 1 ? "" : "s", period_text(event, whole.period).text,
        text_grouped(event->lost).text);
    if (profile_running_share(event) < 1)
        text_append(summary.text, sizeof summary.text,
                    ", multiplexed (ran %.0f%% of the time; the period is %sscaled)",
                    100 * profile_running_share(event), event->is_unscaled ? "not " : "");
    if (result->truncated_period)
        text_append(summary.text, sizeof summary.text, ", %.1f%% of stacks truncated",
                    percent_of(result->truncated_period, whole.period));
    if (result->stackless_period)
        text_append(summary.text, sizeof summary.text, ", %.1f%% without stacks",
                    percent_of(result->stackless_period, whole.period));
    return summary;
}

/* Of the objects that lack names, those that hold enough of the first event to matter. A stray
 * sample in a library is no reason to install anything. */
static void note_missing_names(const struct report *report, uint16_t event)
{
    enum { MOST_NOTES = 3, LEAST_PERCENT = 1 };
    struct query query = {.selection = report->query.selection,
                          .grouping = {{SORT_SYMBOL}, 1},
                          .events = {event},
                          .event_count = 1,
                          .percent_limit = 0.01};
    CLEANUP(result_free) struct result result;
    query_run(report->profile, &query, &result);
    CLEANUP(pool_free) struct pool problems = {0};
    ARRAY(uint64_t) periods = {0}; /* by problem */
    struct notes *notes = report->notes;
    size_t before = notes->list.count;
    ARRAY_EACH(row, result.rows) {
        const char *problem = names_problem(report->profile->names, (*row)->sample.function);
        if (!problem)
            continue;
        uint32_t id = pool_intern_string(&problems, problem);
        while (id >= periods.count)
            ARRAY_PUSH(periods, 0);
        periods.items[id] += (*row)->self[0].period;
        if (percent_of(periods.items[id], result.whole[0].period) >= LEAST_PERCENT &&
            notes->list.count < before + MOST_NOTES)
            notes_set(notes, problem, "%s", problem);
    }
    ARRAY_FREE(periods);
}

static void note_truncation(const struct report *report, uint16_t event)
{
    struct query query = {.selection = report->query.selection,
                          .grouping = {{SORT_DSO}, 1},
                          .events = {event},
                          .event_count = 1,
                          .children = CHILDREN_SHOWN};
    CLEANUP(result_free) struct result result;
    query_run(report->profile, &query, &result);
    double percent = percent_of(result.truncated_period, result.whole[0].period);
    if (percent >= 1)
        notes_set(report->notes, "truncated", "%.0f%% of the stacks are [truncated]: %s", percent,
                  session_truncation_fix(report->session, event).text);
}

static void note_layouts(const struct report *report, uint16_t event)
{
    enum { MOST_TYPES = 3 };
    struct query query = {report->query.selection, {{SORT_TYPE}, 1},   {event},
                          .event_count = 1,        .percent_limit = 5, .row_limit = MOST_TYPES};
    CLEANUP(result_free) struct result types;
    query_run(report->profile, &query, &types);
    ARRAY_EACH(row, types.rows) {
        CLEANUP(field_table_free) struct field_table table;
        char text[512];
        field_table_build(report->profile, &query, (*row)->key.fields[SORT_TYPE], &table);
        if (field_table_conclude(&table, 0, text, sizeof text))
            notes_set(report->notes, text, "%s", text);
    }
}

static void note_sharing(const struct report *report)
{
    enum { MOST_LINES = 5 };
    CLEANUP(sharing_free) struct sharing sharing;
    sharing_find(report->profile, &report->query.selection, &sharing);
    for (size_t i = 0; i < MIN(sharing.lines.count, MOST_LINES); i++) {
        char text[512];
        sharing_describe(report->profile, &sharing, &sharing.lines.items[i], text, sizeof text);
        notes_set(report->notes, text, "%s", text);
    }
}

static bool shows_stacks(const struct report *report, const struct format *format)
{
    return report->session->stacks != STACKS_OFF &&
           (format->profile.needs_stacks || report->query.children != CHILDREN_OFF ||
            report->text.graph.style != GRAPH_NONE);
}

void report_ask_for_lines(const struct report *report, const struct format *format)
{
    const struct query *query = &report->query;
    uint16_t ids[MAX_EVENTS];
    size_t count =
        grouping_needs(&query->grouping, NEEDS_ANALYSIS) ? report_event_ids(report, ids) : 0;
    for (size_t i = 0; i < count; i++) {
        CLEANUP(result_free) struct result result;
        report_run(report, ids[i], &result);
    }
    if (!report->summary && !format->profile.needs_lines &&
        !grouping_needs(&query->grouping, NEEDS_LINES) &&
        (!shows_stacks(report, format) || query->selection.without_inlined))
        return;
    ARRAY_EACH(location, report->profile->store.locations)
        inline_chain_at(report->profile->names, location);
}

void report_add_notes(const struct report *report, const struct format *format)
{
    const struct query *query = &report->query;
    bool has_stacks = shows_stacks(report, format);
    uint16_t ids[MAX_EVENTS];
    if (!report_event_ids(report, ids))
        return;
    if (grouping_has(&query->grouping, SORT_SYMBOL))
        note_missing_names(report, ids[0]);
    if ((format->profile.needs_stacks || report->text.graph.style != GRAPH_NONE) && !has_stacks)
        notes_set(report->notes, "stacks", "these samples have no stacks: take them with -g");
    if (report->profile->by_wall_time)
        notes_set(report->notes, "latency",
                  "shares are of wall time: a sample weighs one over the threads then running");
    if (has_stacks)
        note_truncation(report, ids[0]);
    if (grouping_has(&query->grouping, SORT_TYPE) || grouping_has(&query->grouping, SORT_TYPEOFF))
        note_layouts(report, ids[0]);
    if (grouping_has(&query->grouping, SORT_DCACHELINE))
        note_sharing(report);
    if (grouping_has(&query->grouping, SORT_BRANCH))
        notes_set(report->notes, "estimate",
                  "an estimate: each sample is given to the last branch before it");
    if (report->of_branches && !report->profile->events.items[ids[0]].tells_mispredictions)
        notes_set(report->notes, "mispredictions",
                  "these branch records do not tell which branches were mispredicted");
}
