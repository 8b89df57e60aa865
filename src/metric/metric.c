#include "metric/metric.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "base/text.h"
#include "event/generic.h"
#include "metric/cpu_events.h"
#include "metric/table.h"

const char *const fact_names[FACT_COUNT] = {"elapsed_s", "clock_mhz", "l1_line_bytes",
                                            "l2_line_bytes"};

static const char *unabbreviated(const char *name)
{
    static const char *const aliases[][2] = {
        {"ipc", "ins_per_cycle"}, {"cpi", "cycles_per_ins"}, {"mips", "mips_wall"}};
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if ((*name | ' ') == *aliases[i][0] && strcasecmp(name, aliases[i][0]) == 0)
            return aliases[i][1];
    return name;
}

const struct metric *metric_at(const struct metric_list *own, size_t index)
{
    if (index < built_in_metric_count)
        return &built_in_metrics[index];
    index -= built_in_metric_count;
    return own && index < own->list.count ? &own->list.items[index] : NULL;
}

const struct metric *metric_named(const struct metric_list *own, const char *name)
{
    const struct metric *metric;
    if (strchr(name, '-')) /* most events have one, and no metric */
        return NULL;
    name = unabbreviated(name);
    for (size_t i = 0; (metric = metric_at(own, i)); i++)
        if ((*metric->name | ' ') == (*name | ' ') && strcasecmp(metric->name, name) == 0)
            break;
    return metric;
}

bool metric_is_among(const struct metric *metric, const char *names)
{
    AUTO_FREE char *copy = names && metric->group ? memory_copy_string(names) : NULL;
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        name = text_trim(name);
        if (strcasecmp(unabbreviated(name), metric->name) == 0 ||
            strcasecmp(name, metric->group) == 0)
            return true;
    }
    return false;
}

static bool check_name(const struct metric_list *own, const char *name, struct error *error)
{
    const struct metric *metric;
    const char *nearest = NULL;
    size_t least = MIN(strlen(name) / 3 + 1, 4);
    for (size_t i = 0; (metric = metric_at(own, i)); i++) {
        if (metric_is_among(metric, name))
            return true;
        const char *spellings[] = {metric->name, metric->group};
        for (size_t which = 0; metric->group && which < COUNT_OF(spellings); which++) {
            size_t distance = text_distance(name, spellings[which]);
            nearest = distance < least ? spellings[which] : nearest;
            least = MIN(least, distance);
        }
    }
    if (strcasecmp(name, METRIC_OWN_GROUP) == 0)
        return fail_usage(error, "the configuration has no [metrics]");
    error_set(error, true, 0, "unknown metric '%s'", name);
    if (nearest && *name)
        return fail_fix(error, "the nearest is %s; `pmutop list metric` shows them all", nearest);
    return fail_fix(error, "`pmutop list metric` shows the metrics and their groups");
}

bool metric_check_names(const struct metric_list *own, const char *names, struct error *error)
{
    AUTO_FREE char *copy = memory_copy_string(names);
    for (char *rest = copy, *name; (name = strsep(&rest, ","));)
        if (!check_name(own, text_trim(name), error))
            return false;
    return true;
}

const char *metric_name_is_taken(const struct metric_list *own, const char *name)
{
    const struct metric *metric;
    struct event_code code;
    for (size_t i = 0; (metric = metric_at(own, i)); i++)
        if (metric_is_among(metric, name))
            return metric == metric_named(own, name) ? "a metric" : "a group of metrics";
    for (size_t i = 0; i < FACT_COUNT; i++)
        if (strcasecmp(name, fact_names[i]) == 0)
            return "a constant";
    AUTO_FREE char *lower = memory_copy_string(name);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return generic_lookup(lower, &code) || cpu_event_is_known(lower) ||
                   text_starts_with(lower, "papi_")
               ? "an event"
               : NULL;
}

struct number_text metric_value_text(const struct metric *metric, double value, int least_decimals)
{
    struct number_text number;
    int decimals = metric->decimals ? MAX(metric->decimals, least_decimals) : 0;
    /* The size of the user's own is not known beforehand. */
    bool any_size = fabs(value) >= 1e18 || (text_equal(metric->group, METRIC_OWN_GROUP) &&
                                            fabs(value) < 0.1 && value != 0);
    text_format(number.text, sizeof number.text,
                isnan(value) ? "-"
                : any_size   ? "%.*g"
                             : "%.*f",
                any_size ? 3 : decimals, value);
    return number;
}

static formula_resolver resolve;

static bool append_metric(const struct metric *metric, struct metric_inputs *inputs,
                          struct formula *formula, struct error *error)
{
    size_t start = formula->count;
    struct error later;
    for (size_t i = 0; i < METRIC_RECIPES && metric->recipes[i]; i++) {
        formula->count = start;
        if (formula_compile(formula, metric->recipes[i], resolve, inputs, i ? &later : error))
            return true;
        if (error->usage)
            break;
    }
    return false;
}

static bool resolve(void *context, const char *name, struct formula *formula, struct error *error)
{
    struct metric_inputs *inputs = context;
    const struct metric *metric = metric_named(inputs->own, name);
    unsigned index;
    if (metric)
        return append_metric(metric, inputs, formula, error);
    for (index = 0; index < FACT_COUNT; index++)
        if (strcasecmp(name, fact_names[index]) == 0)
            return formula_push(formula, (struct formula_step){STEP_FACT, index, 0}, error);
    if (!inputs->find(inputs->context, name, &index))
        return fail(error, ENOENT, "%s", name);
    return formula_push(formula, (struct formula_step){STEP_EVENT, index, 0}, error);
}

bool metric_compile(const struct metric *metric, struct metric_inputs inputs,
                    struct formula *formula, struct error *error)
{
    formula->count = 0;
    formula->depth = 0;
    return append_metric(metric, &inputs, formula, error);
}
