#include "report/profile/text_table.h"

#include "base/clock.h"
#include "base/text.h"
#include "query/heap/holders.h"

enum { WIDEST_LABEL = 60 };

static const struct {
    const char *title;
    int width;
} figures[] = {
    [CELL_SELF] = {"self", 8},       [CELL_TOTAL] = {"total", 8},
    [CELL_RUNNING] = {"running", 8}, [CELL_SECONDS] = {"seconds", 10},
    [CELL_WAITS] = {"count", 10},    [CELL_LONGEST] = {"longest", 10},
    [CELL_TAKEN] = {"taken", 10},    [CELL_MISSED] = {"missed", 10},
    [CELL_CYCLES] = {"cycles", 7},   [CELL_SAMPLES] = {"samples", 10},
    [CELL_PERIOD] = {"period", 14},  [CELL_IPC] = {"IPC", 6},
    [CELL_HELD] = {"held", 10},      [CELL_ALLOCATING] = {"allocated", 11},
    [CELL_KNOWN] = {"", 17},
};

static void add_if(struct text_columns *columns, bool is_wanted, enum text_cell figure,
                   size_t which)
{
    for (size_t i = 0; i < columns->count; i++)
        is_wanted &= columns->list[i].figure != figure || columns->list[i].which != which;
    if (is_wanted && columns->count < MOST_TEXT_COLUMNS)
        columns->list[columns->count++] = (struct text_column){figure, which};
}

static void add_usual_figures(struct text_table *table, bool waits)
{
    const struct report *report = table->report;
    struct text_columns *columns = &table->columns;
    bool branches = table->result->has_branches;
    bool totals = report->query.children != CHILDREN_OFF;
    size_t events = report->text.joins_events && !branches ? table->result->column_count : 1;
    for (size_t i = 0; i < events; i++)
        add_if(columns, true, CELL_SELF, i);
    add_if(columns, totals || report->summary, totals ? CELL_TOTAL : CELL_RUNNING, 0);
    for (enum text_cell figure = CELL_SECONDS; figure <= CELL_CYCLES; figure++)
        add_if(columns, figure <= CELL_LONGEST ? waits : branches, figure, 0);
    for (size_t i = 0; i < events; i++)
        add_if(columns, report->show_samples && !waits && !branches, CELL_SAMPLES, i);
    for (size_t i = 0; i < events; i++)
        add_if(columns, report->text.shows_period, CELL_PERIOD, i);
    add_if(columns, table->result->cycles >= 0, CELL_IPC, 0);
    for (enum text_cell figure = CELL_HELD; figure <= CELL_KNOWN; figure++)
        add_if(columns, table->result->has_heap, figure, 0);
}

static struct number_text heap_text(const struct text_table *table, const struct row *row,
                                    enum text_cell figure)
{
    struct number_text out = {""};
    if (figure == CELL_HELD)
        return heap_held_text(row->known_ways, row->self[0], row->values.of[VALUE_EARLIER_BYTES]);
    if (figure == CELL_ALLOCATING)
        return heap_rate_text(&row->values, report_seconds(table->report));
    if (known_by_phrase(row->known_ways))
        text_copy(out.text, sizeof out.text, known_by_phrase(row->known_ways));
    return out;
}

static struct number_text figure_text(const struct text_table *table, const struct row *row,
                                      struct text_column column)
{
    struct number_text out = {"-"};
    struct amount own = row->self[column.which];
    struct amount cycles = {row->values.of[VALUE_TIMED_BRANCHES],
                            row->values.of[VALUE_BRANCH_CYCLES]};
    const uint64_t shared[] = {own.period, row->total_period, table->running_period};
    double ipc;
    if (column.figure >= CELL_HELD)
        return heap_text(table, row, column.figure);
    if (column.figure <= CELL_RUNNING)
        text_format(out.text, sizeof out.text, "%.2f%%",
                    percent_of(shared[column.figure], table->result->whole[column.which].period));
    else if (column.figure == CELL_SECONDS)
        text_format(out.text, sizeof out.text, "%.3f", seconds_from_ns(own.period));
    else if (column.figure == CELL_LONGEST)
        return row->values.of[VALUE_LONGEST_NS] ? text_duration(row->values.of[VALUE_LONGEST_NS])
                                                : out;
    else if (column.figure == CELL_MISSED)
        return table->result->has_mispredictions ? text_grouped(row->values.of[VALUE_MISPREDICTED])
                                                 : out;
    else if (column.figure == CELL_CYCLES)
        return cycles.samples ? text_grouped(cycles.period / cycles.samples) : out;
    else if (column.figure != CELL_IPC)
        text_format(out.text, sizeof out.text, "%ju",
                    (uintmax_t)(column.figure == CELL_PERIOD ? own.period : own.samples));
    else if (result_ipc(table->result, row, &ipc))
        text_format(out.text, sizeof out.text, "%.2f", ipc);
    return out;
}

/* The title for a NULL row. The caller frees it. */
static char *cell_text(const struct text_table *table, const struct row *row,
                       struct text_column column)
{
    if (column.figure != CELL_LABEL)
        return memory_copy_string(row ? figure_text(table, row, column).text
                                      : figures[column.figure].title);
    if (!row)
        return memory_copy_string(sort_keys[column.which].title);
    AUTO_FREE char *raw = caption_text(
        sample_caption(table->report->profile, row->sample, (enum sort_key)column.which));
    return text_escape(raw, TEXT_PRINTABLE);
}

static int measure_label(const struct text_table *table, struct text_column column)
{
    int width = (int)strlen(sort_keys[column.which].title);
    ARRAY_EACH(row, table->result->rows) {
        AUTO_FREE char *text = cell_text(table, *row, column);
        width = MAX(width, text_width(text));
    }
    return MIN(width, WIDEST_LABEL);
}

struct text_table text_table_of(const struct report *report, uint16_t event,
                                const struct result *result, size_t first_key)
{
    const struct grouping *grouping = &report->query.grouping;
    struct text_table table = {report, result, .columns = report->text.fields};
    if (!table.columns.count)
        add_usual_figures(&table, report->profile->events.items[event].role == ROLE_WAITING);
    for (size_t i = first_key; i < grouping->count; i++)
        add_if(&table.columns, true, CELL_LABEL, grouping->keys[i]);
    for (size_t i = 0; i < table.columns.count; i++) {
        struct text_column column = table.columns.list[i];
        table.widths[i] = column.figure != CELL_LABEL   ? figures[column.figure].width
                          : i + 1 < table.columns.count ? measure_label(&table, column)
                                                        : 0;
    }
    return table;
}

/* As in perf, a separator within a name becomes a dot. */
static void write_separated(const char *text, const char *separator, FILE *out)
{
    for (const char *found; (found = strstr(text, separator)); text = found + strlen(separator))
        fprintf(out, "%.*s.", (int)(found - text), text);
    fputs(text, out);
}

static void write_cells(const struct text_table *table, const struct row *row, FILE *out)
{
    const char *separator = table->report->text.separator;
    fputs(row ? "" : separator ? "# " : "#", out);
    for (size_t i = 0; i < table->columns.count; i++) {
        struct text_column column = table->columns.list[i];
        AUTO_FREE char *text = cell_text(table, row, column);
        int under_mark = !row && !i;
        if (separator) {
            fputs(i ? separator : "", out);
            write_separated(text, separator, out);
        } else if (column.figure == CELL_LABEL) {
            fprintf(out, "%*s%-*s", 2 + table->indent - under_mark, "",
                    text_field_width(text, table->widths[i]), text);
        } else {
            fprintf(out, "%s%*s", i ? " " : "", table->widths[i] - under_mark, text);
        }
    }
    if (row && !separator)
        fprintf(out, "%s%s%s", row_is_inlined(table->report, row) ? " (inlined)" : "",
                row_is_idle(row) ? " (idle)" : "", row->sampled_period ? " (sampled)" : "");
    fputc('\n', out);
}

void text_table_write_titles(const struct text_table *table, FILE *out)
{
    write_cells(table, NULL, out);
}

void text_table_write_row(struct text_table *table, const struct row *row, FILE *out)
{
    table->running_period += row->self[0].period;
    write_cells(table, row, out);
}
