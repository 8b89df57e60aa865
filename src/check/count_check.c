/* Whether an event counts what a workload is known to cause. */
#include <sys/resource.h>

#include "base/clock.h"
#include "base/text.h"
#include "check/check.h"
#include "count/counters.h"

enum { COUNTED_MS = 100 };

struct trial {
    double count, steps;
    double cpu_ns, wall_ns, preemptions;
};

static struct trial take_stock(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return (struct trial){.cpu_ns = (double)clock_read_ns(CLOCK_THREAD_CPUTIME_ID),
                          .wall_ns = (double)clock_now_ns(),
                          .preemptions = (double)usage.ru_nivcsw};
}

static bool count_workload(const struct plan *plan, const struct workloads *workloads,
                           enum workload which, struct trial *trial, struct error *error)
{
    CLEANUP(counters_close) struct counters counters = {0};
    struct count_tally tally = {0};
    uint64_t steps = COUNTED_MS * workloads->steps_in_ms[which];
    if (!counters_open(&counters, plan, (struct placement){{SCOPE_TASK, 0}, .cpu = -1}, error))
        return false;
    struct trial before = take_stock();
    counters_enable(&counters, true);
    workload_run(workloads, which, steps);
    counters_enable(&counters, false);
    struct trial after = take_stock();
    counters_read(&counters, &tally);
    *trial = (struct trial){tally_value(&tally), (double)steps, after.cpu_ns - before.cpu_ns,
                            after.wall_ns - before.wall_ns, after.preemptions - before.preemptions};
    return !isnan(trial->count) || fail(error, 0, "it never got a counter");
}

static void judge_by_clock(struct check *check, enum event_role role, struct trial trial)
{
    /* A clock also runs while a hypervisor has the CPU. No CPU is outside these frequencies. */
    const double least = role == ROLE_CLOCK ? 0.9 : 0.1;
    const double most = role == ROLE_CLOCK ? 1.1 : 8;
    bool right = trial.count >= least * trial.cpu_ns && trial.count <= most * trial.wall_ns;
    if (role == ROLE_CLOCK)
        check_conclude(check, right ? CHECK_OK : CHECK_WRONG, "%.0f ms in %.0f ms on a CPU",
                       trial.count / NS_PER_MS, trial.cpu_ns / NS_PER_MS);
    else
        check_conclude(check, right ? CHECK_OK : CHECK_WRONG, "%s in %.0f ms on a CPU, or %.2f GHz",
                       text_compact(trial.count).text, trial.cpu_ns / NS_PER_MS,
                       trial.count / trial.cpu_ns);
}

void check_count(struct check *check, const struct expectation *known,
                 const struct workloads *workloads, struct catalog *catalog)
{
    CLEANUP(plan_free) struct plan plan = {0};
    struct trial trial;
    struct error error;
    bool planned = plan_add(&plan, catalog, known->event, &error);
    struct event *event = planned ? &plan.events.items[0].event : NULL;
    if (event && event_is_hardware(event)) /* so that interrupts add nothing */
        event_restrict_to_user(event);
    if (!planned || !plan_settle(&plan, false, &error) ||
        (plan.events.items[0].reason[0] && !fail(&error, 0, "%s", plan.events.items[0].reason)) ||
        !count_workload(&plan, workloads, known->workload, &trial, &error)) {
        check_conclude(check, CHECK_WRONG, "%s", error.cause);
        return;
    }
    struct perf_event_attr attr = event_attr(event, 0);
    if (known->most <= 0) {
        judge_by_clock(check, event_role(&attr), trial);
        return;
    }
    double least = known->least * trial.steps;
    double most =
        known->most * trial.steps + (known->workload == WORK_NAPS ? trial.preemptions : 0);
    check_conclude(check, trial.count >= least && trial.count <= most ? CHECK_OK : CHECK_WRONG,
                   "%s for %s %s; %s to %s are right", text_compact(trial.count).text,
                   text_compact(trial.steps).text, known->steps, text_compact(least).text,
                   text_compact(most).text);
}
