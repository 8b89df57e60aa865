/* Which events `pmutop stat` counts. */
#include "base/text.h"
#include "cli/commands/stat.h"
#include "count/powercap.h"
#include "event/trial.h"
#include "metric/planning.h"

#define WHY_WHOLE_CORES "with SMT on, this CPU counts top-down slots for both threads of a core"

/* The first without -e, and one more for each -d. */
static const char *const event_sets[] = {
    "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches,"
    "branch-misses",
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

/* Unasked, and so only what can be read. */
static void add_energy(struct catalog *catalog, struct plan *plan)
{
    CLEANUP(powercap_close) struct powercap powercap;
    struct error error;
    powercap_open(&powercap, "/sys");
    for (enum energy_domain domain = 0; domain < ENERGY_DOMAINS; domain++) {
        size_t index = plan->events.count;
        if (plan_add(plan, catalog, energy_events[domain], &error) &&
            !event_try_alone(&ARRAY_LAST(plan->events).event, false))
            continue;
        plan->events.count = index;
        if (powercap_has(&powercap, domain)) {
            ARRAY_PUSH(plan->events,
                       planned_missing(energy_events[domain], "powercap cannot be read"));
            ARRAY_LAST(plan->events).group = index;
        }
    }
}

static bool add_topdown(struct stat_options *options, struct event_source source, struct plan *plan,
                        struct error *error)
{
    size_t before = plan->events.count;
    options->topdown_metrics = "topdown,topdown2";
    if (!plan_add_metrics(plan, source, NULL, options->topdown_metrics, true, error))
        return false;
    if (plan->events.count > before || plan_needs_whole_cores(plan, source))
        return true;
    options->topdown_note =
        "this CPU shows no events for top-down (Intel from Sandy Bridge, AMD Zen "
        "4 and 5, and Neoverse N2, V1 and V2 do), so IPC, stalls and misses were "
        "counted instead";
    options->topdown_metrics = "cpus_utilized,ins_per_cycle,stalls,branch,cache_miss_pct";
    return plan_add_metrics(plan, source, NULL, options->topdown_metrics, false, error);
}

static bool keep_cores_whole(struct stat_options *options, struct error *error)
{

    struct target_request *target = &options->common.target;
    if ((options->split && !split_groups_cpus(options->split)) || target->processes ||
        target->threads || target->user || target->cgroups || target->cpus) {
        error_set(error, true, 0, WHY_WHOLE_CORES ", so they cannot be split by task or CPU");
        return fail_fix(error, "use -a --per-core, and pin the program with taskset");
    }
    options->topdown_note = WHY_WHOLE_CORES ", so whole cores are counted, whatever runs there";
    options->split = options->split ? options->split : SPLIT_CORE;
    target->all = true;
    return true;
}

bool stat_add_events(struct stat_options *options, struct event_source source, struct plan *plan,
                     struct error *error)
{
    const struct options *common = &options->common;
    struct catalog *catalog = source.catalog;
    bool usual = !common->events && !common->metrics && !options->topdown && !options->no_events;
    if ((usual || common->events) &&
        !(common->config.is_event_list ? plan_add_leniently : plan_add)(
            plan, catalog, usual ? event_sets[0] : common->events, error))
        return false;
    for (size_t i = 1; i <= MIN(options->detail, COUNT_OF(event_sets) - 1); i++)
        if (!plan_add(plan, catalog, event_sets[i], error))
            return false;
    if (usual)
        add_energy(catalog, plan);
    if ((options->topdown && !add_topdown(options, source, plan, error)) ||
        (common->metrics &&
         !plan_add_metrics(plan, source, &common->config.metrics, common->metrics, false, error)) ||
        (!plan->events.count && !options->no_events &&
         !plan_add(plan, catalog, "task-clock", error)) ||
        (plan_needs_whole_cores(plan, source) && !keep_cores_whole(options, error)))
        return false;
    return plan->events.count <= MAX_EVENTS || fail_usage(error, "more than %d events", MAX_EVENTS);
}
