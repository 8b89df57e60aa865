#include "format/counts_derived.h"

void derived_join_events(struct plan *plan)
{
    AUTO_FREE const char **names = plan_names(plan);
    struct formula formula;
    for (size_t i = 0; i < metric_count; i++)
        for (size_t event = 0; event < plan->events.count; event++)
            if (metric_bind_at(&metrics[i], names, plan->events.count, event, &formula) &&
                formula.denominator != ELAPSED_TIME)
                plan_join(plan, formula.numerator, formula.denominator);
}

void derived_open(struct derived *derived, const struct counts *counts)
{
    size_t count = counts->events.count;
    AUTO_FREE const char **names = memory_zeroed(count + 1, sizeof *names);
    struct formula formula;
    *derived = (struct derived){.counts = counts};
    for (size_t event = 0; event < count; event++)
        names[event] = counts->events.items[event].name;
    for (size_t i = 0; i < metric_count; i++)
        for (size_t event = 0; event < count; event++)
            if (metric_bind_at(&metrics[i], names, count, event, &formula))
                ARRAY_PUSH(derived->formulas, formula);
}

void derived_close(struct derived *derived)
{
    ARRAY_FREE(derived->formulas);
}

double derived_value(const struct derived *derived, const struct formula *formula,
                     const struct count *row)
{
    double values[MAX_EVENTS];
    for (size_t i = 0; i < derived->counts->events.count; i++)
        values[i] = row[i].value;
    return formula_value(formula, values, derived->counts->elapsed_s);
}

/* For each second on a CPU, as in perf; without a clock, for each second that passed. */
static struct remark rate_of(const struct counts *counts, const struct count *row, size_t event)
{
    static const char *const labels[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    double seconds = counts->elapsed_s;
    for (size_t i = counts->events.count; i--;)
        if (!isnan(row[i].value) && metric_event_is(counts->events.items[i].name, "task-clock"))
            seconds = row[i].value / 1e9;
    double rate =
        seconds > 0 && !counts->events.items[event].unit[0] ? row[event].value / seconds : NAN;
    size_t prefix = 0;
    for (; rate >= 1000 && prefix + 1 < COUNT_OF(labels); prefix++)
        rate /= 1000;
    return (struct remark){rate, 3, labels[prefix]};
}

struct remark derived_remark(const struct derived *derived, const struct count *row, size_t event)
{
    ARRAY_EACH(formula, derived->formulas) {
        double value = formula->numerator == event ? derived_value(derived, formula, row) : NAN;
        if (!isnan(value))
            return (struct remark){value, formula->metric->decimals, formula->metric->label};
    }
    return rate_of(derived->counts, row, event);
}
