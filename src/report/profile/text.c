/* The report for people: a table for each event. */
#include "base/text.h"
#include "report/profile/text_graph.h"
#include "report/profile/text_table.h"

enum { INDENT = 4 };

struct placed_row {
    uint32_t parent; /* in the level above */
    size_t rank;
};

/* A hierarchy has one for each sort key, and any other report only one. */
struct level {
    struct report report;
    struct result result;
    struct text_table table;
    struct text_graph graph;
    ARRAY(struct placed_row) rows; /* by their parents, and then by rank */
};

static int by_parent(const void *left, const void *right)
{
    const struct placed_row *one = left;
    const struct placed_row *other = right;
    return one->parent != other->parent ? COMPARE(one->parent, other->parent)
                                        : COMPARE(one->rank, other->rank);
}

static void level_open(struct level *levels, size_t depth, const struct report *report, uint16_t id)
{
    struct level *level = &levels[depth];
    struct query *query = &level->report.query;
    struct call_graph graph = report->text.graph;
    level->report = *report;
    if (report->text.is_hierarchy)
        query->grouping.count = depth + 1;
    if (query->grouping.count < report->query.grouping.count || report->of_branches ||
        !report->profile->events.items[id].has_stacks)
        graph.style = GRAPH_NONE;
    query->events[query->ranked = 0] = id;
    report_run(&level->report, id, &level->result);
    level->table = text_table_of(&level->report, id, &level->result, depth);
    level->table.indent = (int)depth * INDENT;
    text_graph_open(&level->graph, graph, report->profile, query, &level->result);
    for (size_t rank = 0; rank < level->result.rows.count; rank++) {
        struct row_key key = level->result.rows.items[rank]->key;
        key.fields[query->grouping.keys[depth]] = 0;
        ARRAY_PUSH(level->rows,
                   (struct placed_row){depth ? TABLE_FIND(level[-1].result.all, &key) : 0, rank});
    }
    ARRAY_SORT(level->rows, by_parent);
}

static void write_rows(struct level *level, size_t levels_below, // NOLINT(misc-no-recursion)
                       uint32_t parent, FILE *out)
{
    for (size_t i = ARRAY_PARTITION(level->rows, each, each->parent < parent);
         i < level->rows.count && level->rows.items[i].parent == parent; i++) {
        const struct row *row = level->result.rows.items[level->rows.items[i].rank];
        text_table_write_row(&level->table, row, out);
        text_graph_write(&level->graph, row, out);
        if (levels_below)
            write_rows(level + 1, levels_below - 1, (uint32_t)(row - level->result.all.items), out);
    }
}

static void write_heading(const struct level *level, uint16_t id, bool is_first, FILE *out)
{
    const struct report *report = &level->report;
    const struct result *result = &level->result;
    size_t events = report->text.joins_events && !report->of_branches ? result->column_count : 1;
    fputc('\n', out);
    for (size_t column = 0; is_first && column < events; column++) {
        const struct profile_event *event = &report->profile->events.items[result->events[column]];
        AUTO_FREE char *name = text_escape(event->name, TEXT_PRINTABLE);
        struct result own = column ? (struct result){.whole = {result->whole[column]}} : *result;
        fprintf(out, "# %s: %s\n", name, report_event_summary(event, &own).text);
    }
    if (amount_is_empty(result->whole[0]) && session_target_was_idle(report->session, id))
        fputs("# no samples: the target was idle\n", out);
    else if (!amount_is_empty(result->whole[0]) && !result->rows.count)
        fputs("# no row matches the filters\n", out);
}

static void write_event(const struct report *report, uint16_t id, bool is_first, FILE *out)
{
    size_t count = report->text.is_hierarchy ? report->query.grouping.count : 1;
    AUTO_FREE struct level *levels = memory_zeroed(count, sizeof *levels);
    for (size_t depth = 0; depth < count; depth++)
        level_open(levels, depth, report, id);
    if (!report->text.is_quiet)
        write_heading(levels, id, is_first, out);
    struct text_table titles =
        count > 1 ? text_table_of(report, id, &levels->result, 0) : levels->table;
    if (!report->text.is_quiet && levels->rows.count)
        text_table_write_titles(&titles, out);
    write_rows(levels, count - 1, 0, out);
    for (struct level *level = levels; level < levels + count; level++) {
        text_graph_close(&level->graph);
        result_free(&level->result);
        ARRAY_FREE(level->rows);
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

static void write_title(const struct report *report, FILE *out)
{
    AUTO_FREE char *label = text_escape(report->session->target.label, TEXT_PRINTABLE);
    fprintf(out, "# pmutop: %s, %.2f s", label, report_seconds(report));
    if (session_can(report->session, CAN_SPAN_DAYS))
        fprintf(out, " from %s", report_start(report).text);
    fputc('\n', out);
    for (size_t i = 0; i < report->findings.count; i++)
        fprintf(out, "# finding: %s: see %s\n", report->findings.list[i].text,
                finding_types[report->findings.list[i].kind].options);
    ARRAY_EACH(note, report->notes->list) {
        AUTO_FREE char *text = text_escape(note->text, TEXT_PRINTABLE);
        fprintf(out, "# note: %s\n", text);
    }
}

void write_text_report(const struct report *report, FILE *out)
{
    uint16_t ids[MAX_EVENTS];
    size_t count = report_event_ids(report, ids);
    if (!report->text.is_quiet)
        write_title(report, out);
    for (size_t i = 0; i < count;
         i += report->text.joins_events && !report->of_branches ? QUERY_MAX_EVENTS : 1)
        if (report->summary)
            write_event_summaries(report, ids[i], out);
        else
            write_event(report, ids[i], true, out);
}
