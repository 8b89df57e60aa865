#include "metric/planning.h"

#include <errno.h>

#include "base/text.h"
#include "count/powercap.h"

/* An event that some recipe has named. */
struct candidate {
    struct planned planned; /* with a reason if this machine lacks it */
    const char *leader;
};

struct planner {
    struct plan *plan;
    struct event_source source;
    ARRAY(struct candidate) candidates;
    enum { ONLY_WHAT_OPENS, ONLY_WHAT_IS_KNOWN, ANYTHING } takes;
    struct error misspelt; /* `usage` once there is one */
};

static void planner_free(struct planner *planner)
{
    ARRAY_FREE(planner->candidates);
}

static void look_up(struct planner *planner, const char *name, struct candidate *candidate)
{
    CLEANUP(event_list_free) struct event_list parsed = {0};
    struct error error = {.cause = "this CPU has no such event"};
    *candidate = (struct candidate){0};
    if (cpu_event_is_known(name)) {
        if (cpu_event_resolve(planner->source, name, &candidate->planned.event, &candidate->leader))
            return;
    } else if (catalog_parse(planner->source.catalog, name, &parsed, &error)) {
        if (parsed.events.count == 1) {
            candidate->planned.event = parsed.events.items[0];
            return;
        }
        error_set(&error, true, 0, "'%s' is more than one event", name);
    }
    if (powercap_domain_of(name) >= 0)
        error_set(&error, false, 0, "this machine has no `power` PMU or powercap zone for it");
    else if (text_starts_with(name, "msr/") || text_equal(name, "ref-cycles"))
        error_set(&error, false, 0, "this machine has no such event");
    if (error.usage)
        planner->misspelt = error;
    *candidate = (struct candidate){planned_missing(name, error.cause), NULL};
}

static bool find_candidate(void *context, const char *name, unsigned *index)
{
    struct planner *planner = context;
    struct candidate candidate;
    look_up(planner, name, &candidate);
    if (candidate.planned.reason[0] && (planner->takes != ANYTHING || cpu_event_is_known(name)))
        return false;
    /* One that needs a leader cannot be tried alone. */
    if (planner->takes == ONLY_WHAT_OPENS && !candidate.leader &&
        catalog_finds_lacking(planner->source.catalog, &candidate.planned.event))
        return false;
    *index = (unsigned)planner->candidates.count;
    ARRAY_PUSH(planner->candidates, candidate);
    return true;
}

/* The event's place in the plan, to which it is added if need be. */
static size_t place_event(struct plan *plan, struct planned planned)
{
    struct input wanted = input_of(planned.event.name, true);
    for (size_t i = 0; i < plan->events.count; i++) {
        struct input known = input_of(plan->events.items[i].event.name, true);
        if (known.levels == wanted.levels && strcasecmp(known.name, wanted.name) == 0)
            return i;
    }
    planned.group = plan->events.count;
    ARRAY_PUSH(plan->events, planned);
    return planned.group;
}

static void add_candidate(struct planner *planner, const struct candidate *candidate)
{
    struct plan *plan = planner->plan;
    struct candidate leader;
    if (!candidate->leader) {
        place_event(plan, candidate->planned);
        return;
    }
    look_up(planner, candidate->leader, &leader);
    size_t first = place_event(plan, leader.planned);
    size_t member = place_event(plan, candidate->planned);
    plan->events.items[member].group = plan->events.items[first].group;
    plan->events.items[member].braced = plan->events.items[first].braced = true;
}

static bool add_metric(struct planner *planner, const struct metric_list *own,
                       const struct metric *metric, bool only_possible, struct error *error)
{
    struct metric_inputs inputs = {own, find_candidate, planner};
    struct formula formula;
    struct error problem;
    planner->candidates.count = 0;
    planner->misspelt.usage = false;
    bool compiled = false;
    /* The first recipe that opens; failing that, one whose events will say what is wrong. */
    for (planner->takes = ONLY_WHAT_OPENS;
         !compiled && planner->takes <= (only_possible ? ONLY_WHAT_IS_KNOWN : ANYTHING);
         planner->takes++)
        compiled = metric_compile(metric, inputs, &formula, &problem);
    if (own && planner->misspelt.usage && text_equal(metric->group, METRIC_OWN_GROUP)) {
        error_set(error, true, 0, "%s, line %zu: in the metric %s: %s", own->path,
                  own->lines.items[metric - own->list.items], metric->name,
                  planner->misspelt.cause);
        return fail_fix(error, "%s; a minus needs spaces around it", planner->misspelt.fix);
    }
    if (!compiled)
        return true;
    FORMULA_EACH(step, &formula, STEP_EVENT)
        add_candidate(planner, &planner->candidates.items[step->index]);
    return true;
}

bool plan_add_metrics(struct plan *plan, struct event_source source, const struct metric_list *own,
                      const char *names, bool only_possible, struct error *error)
{
    CLEANUP(planner_free) struct planner planner = {.plan = plan, .source = source};
    const struct metric *metric;
    if (!metric_check_names(own, names, error))
        return false;
    for (size_t i = 0; (metric = metric_at(own, i)); i++)
        if (metric_is_among(metric, names) &&
            !add_metric(&planner, own, metric, only_possible, error))
            return false;
    return true;
}

bool plan_needs_whole_cores(const struct plan *plan, struct event_source source)
{
    ARRAY_EACH(planned, plan->events) {
        if (cpu_event_spans_core(source, &planned->event))
            return true;
    }
    return false;
}

struct input_list plan_inputs(const struct plan *plan)
{
    struct input_list inputs = {0};
    ARRAY_EACH(planned, plan->events)
        ARRAY_PUSH(inputs.list, input_of(planned->event.name, !planned->reason[0]));
    return inputs;
}

static void join_formula(struct plan *plan, const struct formula *formula)
{
    const struct formula_step *previous = NULL;
    FORMULA_EACH(step, formula, STEP_EVENT) {
        /* The kernel refuses a group that spans two hardware PMUs. */
        const struct event_part *parts = plan->events.items[step->index].event.parts;
        if (previous && plan->events.items[previous->index].event.parts->cpus == parts->cpus)
            plan_join(plan, previous->index, step->index);
        previous = step;
    }
}

void plan_join_metrics(struct plan *plan, const struct metric_list *own)
{
    CLEANUP(input_list_free) struct input_list inputs = plan_inputs(plan);
    const struct metric *metric;
    struct formula formula;
    struct error error;
    for (size_t i = 0; (metric = metric_at(own, i)); i++)
        for (unsigned levels = LEVELS_BOTH; metric->group && levels; levels--)
            if (input_list_has_levels(&inputs, levels) &&
                input_list_bind(&inputs, own, metric, levels, &formula, &error))
                join_formula(plan, &formula);
}
