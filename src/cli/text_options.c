#include "cli/text_options.h"

#include "base/text.h"

/* NO_ID if it is none of them. */
static uint32_t place_among(const char *word, const char *const *names, size_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (names[i] && text_equal(word, names[i]))
            return i;
    return NO_ID;
}

static bool take_graph_number(struct call_graph *graph, const char *word, size_t *numbers)
{
    char *end;
    if ((*numbers)++)
        return *numbers == 2 && text_to_unsigned(word, &graph->most_branches);
    graph->least_pct = strtod(word, &end);
    return end != word && !*end && graph->least_pct >= 0 && graph->least_pct <= 100;
}

bool text_options_take_graph_word(struct options *options, const char *word, size_t *numbers)
{
    static const char *const styles[] = {"none", "graph", "fractal", "flat", "folded"};
    static const char *const orders[] = {NULL, "caller", "callee"};
    static const char *const values[] = {"percent", "period", "count"};
    struct call_graph *graph = &options->text.graph;
    uint32_t style = place_among(word, styles, COUNT_OF(styles));
    uint32_t order = place_among(word, orders, COUNT_OF(orders));
    uint32_t value = place_among(word, values, COUNT_OF(values));
    graph->style = style == NO_ID ? graph->style : style;
    graph->order = order == NO_ID ? graph->order : order;
    graph->value = value == NO_ID ? graph->value : value;
    return style != NO_ID || order != NO_ID || value != NO_ID || text_equal(word, "function") ||
           take_graph_number(graph, word, numbers);
}

OPTION_SETTER(option_set_fields)
{
    static const char *const names[] = {[CELL_SELF] = "overhead",
                                        [CELL_TOTAL] = "overhead_children",
                                        [CELL_SAMPLES] = "sample",
                                        [CELL_PERIOD] = "period"};
    struct text_columns *fields = &options->text.fields;
    AUTO_FREE char *copy = memory_copy_string(value + (*value == '+'));
    options->text_option = row->name;
    if (*value == '+' && !fields->count)
        fields->count = 1; /* the share */
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        struct grouping one = {0};
        uint32_t figure = place_among(text_trim(name), names, COUNT_OF(names));
        if (figure == NO_ID && !grouping_add(&one, text_trim(name), error))
            return fail_fix(error, "the fields are overhead, overhead_children, sample, period, "
                                   "and the keys of --sort");
        if (fields->count < MOST_TEXT_COLUMNS / 2)
            fields->list[fields->count++] =
                (struct text_column){one.count ? CELL_LABEL : figure % CELL_LABEL, one.keys[0]};
    }
    options->has_grouping |= *value == '+';
    return true;
}

static void settle_fields(struct options *options)
{
    const struct text_columns *fields = &options->text.fields;
    struct grouping grouping =
        options->has_grouping ? options->query.grouping : (struct grouping){0};
    bool has_totals = false;
    for (const struct text_column *field = fields->list; field < fields->list + fields->count;
         field++) {
        has_totals |= field->figure == CELL_TOTAL;
        if (field->figure == CELL_LABEL)
            grouping_add(&grouping, sort_keys[field->which].name, &(struct error){0});
    }
    if (grouping.count)
        options->query.grouping = grouping;
    options->has_grouping = grouping.count > 0;
    if (!has_totals || fields->list->figure == CELL_TOTAL)
        options->children = has_totals ? CHILDREN_RANKED : CHILDREN_OFF;
}

void text_options_settle(struct options *options)
{
    struct call_graph *graph = &options->text.graph;
    if (options->text.fields.count)
        settle_fields(options);
    if (!options->text.is_hierarchy)
        return;
    if (!options->has_grouping)
        options->query.grouping = (struct grouping){{SORT_COMM, SORT_DSO, SORT_SYMBOL}, 3};
    if (graph->order == ORDER_BY_TOTALS && options->children != CHILDREN_OFF)
        graph->order = FROM_CALLERS;
    options->children = CHILDREN_OFF; /* or a level would not add up to the one above */
}

static OPTION_SETTER(set_text_flag)
{
    options->text_option = row->name;
    return option_set_flag(row, value, options, error);
}

static OPTION_SETTER(set_separator)
{
    options->text_option = row->name;
    return option_set_text(row, text_equal(value, "\\t") ? "\t" : value, options, error);
}

#define AT(member) offsetof(struct options, text.member)

/* clang-format off */
const struct option_group text_options = {"Text reports", (const struct option_row[]){
    {0, "fields", "FIELD,...", option_set_fields, 0,
        "the columns: overhead, overhead_children, sample, period, sort keys"},
    {'H', "hierarchy", NULL, set_text_flag, AT(is_hierarchy), "a level of rows for each sort key"},
    {0, "group", NULL, set_text_flag, AT(joins_events), "all events in one table"},
    {0, "show-total-period", NULL, option_set_flag, AT(shows_period), "a column of periods"},
    {'t', "field-separator", "SEP", set_separator, AT(separator), NULL},
    {0}}};
/* clang-format on */
