#include "lib/rates.h"

#include "base/clock.h"
#include "base/text.h"
#include "lib/facts.h"
#include "metric/derived.h"
#include "metric/planning.h"

bool rates_add_events(struct plan *plan, struct catalog *catalog, const char *names,
                      struct error *error)
{
    struct event_source source = {catalog, facts_machine()};
    return plan_add_metrics(plan, source, NULL, names, true, error) &&
           (plan->events.count || fail(error, 0, "this CPU has no events for '%s'", names));
}

int pmutop_set_add_metrics(pmutop_set *set, const char *names)
{
    return set_extend(set, rates_add_events, names, false);
}

struct question {
    const pmutop_set *set;
    const struct metric *metric;
    double *value;
};

static bool evaluate(void *context, struct error *error)
{
    const struct question *question = context;
    const pmutop_set *set = question->set;
    uint64_t end_ns = pmutop_set_is_running(set) ? clock_now_ns() : set->ended_ns;
    CLEANUP(counts_free) struct counts counts;
    counts_init(&counts);
    counts_describe(&counts, &set->plan, facts_machine());
    counts.elapsed_s = seconds_from_ns(end_ns - set->began_ns);
    counts.totals = counts_row_from(&counts, &set->plan, set->tallies);
    CLEANUP(derived_close) struct derived derived;
    derived_open(&derived, &counts, (struct metric_choice){NULL, question->metric->name});
    *question->value = derived_named(&derived, question->metric->name, counts.totals);
    ARRAY_EACH(bound, derived.metrics) {
        if (isnan(*question->value) && bound->metric == question->metric)
            return fail(error, 0, "no %s: %s", bound->metric->name,
                        derived_reason(&derived, bound).text);
    }
    return !isnan(*question->value) || fail(error, 0, "no %s", question->metric->name);
}

int pmutop_set_metric(pmutop_set *set, const char *name, double *value)
{
    if (!set || !name || !value)
        return refuse(PMUTOP_INVALID, "the set, the name or the value is NULL");
    set_update(set);
    struct question question = {set, metric_named(NULL, name), value};
    return question.metric ? guarded(evaluate, &question)
                           : refuse(PMUTOP_INVALID, "there is no metric '%s'", name);
}
