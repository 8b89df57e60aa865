#include "metric/derived.h"

#include "base/text.h"
#include "count/counts_json.h"
#include "count/json_text.h"
#include "metric/cpu_events.h"
#include "metric/topdown.h"

static bool has_group(const struct derived *derived, const char *group)
{
    ARRAY_EACH(bound, derived->metrics) {
        if (text_equal(bound->metric->group, group))
            return true;
    }
    return false;
}

static void bind_metric(struct derived *derived, const struct input_list *inputs,
                        struct metric_choice choice, const struct metric *metric)
{
    static const unsigned preferred[] = {LEVELS_BOTH, LEVELS_USER, LEVELS_KERNEL};
    struct bound_metric bound = {metric, .chosen = metric_is_among(metric, choice.names)};
    struct error error = {0};
    size_t before = derived->metrics.count;
    for (size_t i = 0; i < COUNT_OF(preferred); i++) {
        bound.levels = preferred[i];
        if (input_list_has_levels(inputs, bound.levels) &&
            input_list_bind(inputs, choice.own, metric, bound.levels, &bound.formula, &error))
            ARRAY_PUSH(derived->metrics, bound);
    }
    if (derived->metrics.count > before || !bound.chosen)
        return;
    /* Top-down has members for every kind of CPU. One reason is enough for those of the others. */
    struct metric by_name = {metric->name, metric->name, NULL, 0, {NULL}};
    if (text_starts_with(metric->group, "topdown") && cpu_event_is_known(error.cause) &&
        !metric_is_among(&by_name, choice.names) && has_group(derived, metric->group))
        return;
    bound.formula.count = 0;
    text_copy(bound.lacking, sizeof bound.lacking, error.cause);
    ARRAY_PUSH(derived->metrics, bound);
}

static void bind_saved(struct derived *derived, struct metric_choice choice)
{
    const struct counts *counts = derived->counts;
    derived->saved = memory_zeroed(counts->saved_metrics.count, sizeof *derived->saved);
    for (size_t i = 0; counts->events.count && i < counts->saved_metrics.count; i++) {
        struct metric *metric = &derived->saved[i];
        *metric = (struct metric){
            counts->saved_metrics.items[i].name, METRIC_OWN_GROUP, "as saved", 3, {NULL}};
        /* A built-in one follows from the counts, as they are now. */
        bool known = metric_named(NULL, metric->name);
        ARRAY_EACH(bound, derived->metrics)
            known |= text_equal(bound->metric->name, metric->name);
        if (!known)
            ARRAY_PUSH(derived->metrics,
                       (struct bound_metric){
                           metric, .chosen = !choice.names || metric_is_among(metric, choice.names),
                           .levels = LEVELS_BOTH, .saved_at = counts->events.count + i});
    }
}

void derived_open(struct derived *derived, const struct counts *counts, struct metric_choice choice)
{
    CLEANUP(input_list_free) struct input_list inputs = {0};
    const struct metric *metric;
    *derived = (struct derived){.counts = counts};
    ARRAY_EACH(event, counts->events)
        ARRAY_PUSH(inputs.list, input_of(event->name, !event->reason[0]));
    for (size_t i = 0; (metric = metric_at(choice.own, i)); i++)
        if (metric->group)
            bind_metric(derived, &inputs, choice, metric);
    bind_saved(derived, choice);
}

void derived_close(struct derived *derived)
{
    ARRAY_FREE(derived->metrics);
    free(derived->saved);
}

static void get_facts(const struct counts *counts, double facts[FACT_COUNT])
{
    facts[FACT_ELAPSED_S] = counts->elapsed_s;
    facts[FACT_CLOCK_MHZ] = counts->machine.clock_mhz;
    facts[FACT_L1_LINE_BYTES] = counts->machine.l1_line_bytes;
    facts[FACT_L2_LINE_BYTES] = counts->machine.l2_line_bytes;
}

double derived_part_value(const struct derived *derived, const struct bound_metric *bound,
                          const struct counts_part *part, const struct count *row)
{
    double values[MAX_EVENTS];
    double facts[FACT_COUNT];
    if (bound->saved_at)
        return row[bound->saved_at].value;
    get_facts(derived->counts, facts);
    if (part && derived->counts->split == SPLIT_REGION)
        facts[FACT_ELAPSED_S] = part->elapsed_s;
    FORMULA_EACH(step, &bound->formula, STEP_EVENT)
        values[step->index] = row[step->index].value;
    return formula_value(&bound->formula, values, facts);
}

double derived_value(const struct derived *derived, const struct bound_metric *bound,
                     const struct count *row)
{
    return derived_part_value(derived, bound, NULL, row);
}

double derived_named(const struct derived *derived, const char *name, const struct count *row)
{
    ARRAY_EACH(bound, derived->metrics) {
        double value =
            text_equal(bound->metric->name, name) ? derived_value(derived, bound, row) : NAN;
        if (!isnan(value))
            return value;
    }
    return NAN;
}

bool derived_is_foremost(const struct derived *derived, const struct bound_metric *bound)
{
    const struct bound_metric *first = NULL;
    ARRAY_EACH(other, derived->metrics) {
        if (other->metric != bound->metric)
            continue;
        if (!isnan(derived_value(derived, other, derived->counts->totals)))
            return other == bound;
        first = first ? first : other;
    }
    return first == bound;
}

const char *derived_levels_text(const struct derived *derived, const struct bound_metric *bound)
{
    ARRAY_EACH(other, derived->metrics) {
        if (other->metric == bound->metric && other != bound && bound->levels != LEVELS_BOTH &&
            !isnan(derived_value(derived, other, derived->counts->totals)) &&
            derived_value(derived, other, derived->counts->totals) !=
                derived_value(derived, bound, derived->counts->totals))
            return bound->levels == LEVELS_USER ? ", in user space" : ", in the kernel";
    }
    return "";
}

bool derived_is_headline(const struct derived *derived, const struct bound_metric *bound)
{
    static const char telling[] = "cpus_utilized,ins_per_cycle,ghz,cache_miss_pct,branch_miss_pct,"
                                  "package_watts,dram_watts,gflops,dram_gb_s," METRIC_OWN_GROUP;
    return (bound->chosen || metric_is_among(bound->metric, telling)) &&
           derived_is_foremost(derived, bound);
}

struct metric_reason derived_reason(const struct derived *derived, const struct bound_metric *bound)
{
    const struct counts *counts = derived->counts;
    struct metric_reason reason = {"its divisor is 0"};
    double facts[FACT_COUNT];
    if (bound->saved_at) {
        text_copy(reason.text, sizeof reason.text,
                  counts->saved_metrics.items[bound->saved_at - counts->events.count].reason);
        return reason;
    }
    get_facts(counts, facts);
    if (!bound->formula.count)
        text_format(reason.text, sizeof reason.text, "%s was not counted%s", bound->lacking,
                    cpu_event_is_known(bound->lacking) ? "; only some CPUs have it" : "");
    ARRAY_EACH(event, counts->events) {
        if (!bound->formula.count && metric_event_is(event->name, bound->lacking))
            text_copy(reason.text, sizeof reason.text,
                      "its events do not count at the same levels, such as :u and :k");
    }
    FORMULA_EACH(step, &bound->formula, STEP_FACT) {
        if (isnan(facts[step->index]))
            text_format(reason.text, sizeof reason.text, "%s is not known",
                        fact_names[step->index]);
    }
    FORMULA_EACH(step, &bound->formula, STEP_EVENT) {
        if (!isnan(counts->totals[step->index].value))
            continue;
        text_format(reason.text, sizeof reason.text, "%s: %s",
                    counts->events.items[step->index].name,
                    counts_reason(counts, NULL, step->index));
        break;
    }
    return reason;
}

static json_t *describe_metrics(const void *context, const struct counts_part *part)
{
    const struct derived *derived = context;
    const struct count *row = part ? part->own : derived->counts->totals;
    json_t *object = json_object();
    ARRAY_EACH(bound, derived->metrics) {
        double value = derived_part_value(derived, bound, part, row);
        if (!json_is_number(json_object_get(object, bound->metric->name)))
            json_object_set_new(object, bound->metric->name,
                                isnan(value) ? json_null() : json_real(value));
    }
    return object;
}

json_t *derived_to_json(const struct derived *derived)
{
    const struct counts *counts = derived->counts;
    json_t *document = counts_to_json(counts, (struct metrics_source){describe_metrics, derived});
    json_t *reasons = json_object();
    char bottleneck[2 * sizeof(struct finding_text)];
    ARRAY_EACH(bound, derived->metrics) {
        if (derived_is_foremost(derived, bound) &&
            isnan(derived_value(derived, bound, counts->totals)))
            json_object_set_new(reasons, bound->metric->name,
                                json_text(derived_reason(derived, bound).text));
    }
    json_object_set_new(document, "metric_reasons", reasons);
    struct finding_text big = derived_verdict(derived, false);
    struct finding_text small = derived_verdict(derived, true);
    text_format(bottleneck, sizeof bottleneck, "%s%s%s", big.text,
                big.text[0] && small.text[0] ? " " : "", small.text);
    if (bottleneck[0])
        json_object_set_new(document, "bottleneck", json_text(bottleneck));
    return document;
}

/* For each second on a CPU, as in perf; without a clock, for each second that passed. */
static struct remark rate_of(const struct counts *counts, const struct count *row, size_t event)
{
    static const char *const labels[] = {"/s elapsed", "K/s elapsed", "M/s elapsed", "G/s elapsed",
                                         "/sec",       "K/sec",       "M/sec",       "G/sec"};
    enum { PREFIXES = COUNT_OF(labels) / 2 };
    double seconds = counts->elapsed_s;
    size_t first_label = 0; /* perf's "/sec" is a second on a CPU */
    for (size_t i = counts->events.count; i--;)
        if (!isnan(row[i].value) && metric_event_is(counts->events.items[i].name, "task-clock")) {
            seconds = row[i].value / 1e9;
            first_label = PREFIXES;
        }
    double rate =
        seconds > 0 && !counts->events.items[event].unit[0] ? row[event].value / seconds : NAN;
    size_t prefix = 0;
    for (; rate >= 1000 && prefix + 1 < PREFIXES; prefix++)
        rate /= 1000;
    return (struct remark){rate, 3, labels[first_label + prefix]};
}

/* The groups whose metrics read well as a remark on their first event. */
static bool is_remark_on(const struct bound_metric *bound, size_t event)
{
    const struct metric *metric = bound->metric;
    if (!text_list_has("basic,cache,branch,tlb,stalls,energy", metric->group) ||
        bound->formula.count == 1 || text_equal(metric->name, "cycles_per_ins"))
        return false;
    FORMULA_EACH(step, &bound->formula, STEP_EVENT)
        return step->index == event;
    return false;
}

struct remark derived_remark(const struct derived *derived, const struct count *row, size_t event)
{
    ARRAY_EACH(bound, derived->metrics) {
        double value = is_remark_on(bound, event) ? derived_value(derived, bound, row) : NAN;
        if (!isnan(value))
            return (struct remark){value, bound->metric->decimals, bound->metric->label};
    }
    return rate_of(derived->counts, row, event);
}
