#include "metric/metric.h"

#include <math.h>

#include "base/text.h"
#include "event/generic.h"

/* Clocks count nanoseconds, and a NULL denominator is the elapsed time in the same. The events of
 * the earlier rows are the first to share a group. */
const struct metric metrics[] = {
    {"cpus_utilized", "CPUs utilized", "task-clock", NULL, 1, 3},
    {"ins_per_cycle", "insn per cycle", "instructions", "cycles", 1, 2},
    {"cache_miss_pct", "% of cache references", "cache-misses", "cache-references", 100, 2},
    {"branch_miss_pct", "% of branches", "branch-misses", "branches", 100, 2},
    {"l1d_load_miss_pct", "% of L1 data loads", "L1-dcache-load-misses", "L1-dcache-loads", 100, 2},
    {"llc_load_miss_pct", "% of last-level loads", "LLC-load-misses", "LLC-loads", 100, 2},
    {"l1i_load_miss_pct", "% of L1 instruction loads", "L1-icache-load-misses", "L1-icache-loads",
     100, 2},
    {"dtlb_load_miss_pct", "% of data TLB loads", "dTLB-load-misses", "dTLB-loads", 100, 2},
    {"itlb_load_miss_pct", "% of instruction TLB loads", "iTLB-load-misses", "iTLB-loads", 100, 2},
    {"cache_misses_per_1k_ins", "per 1,000 instructions", "cache-misses", "instructions", 1000, 2},
    {"branch_misses_per_1k_ins", "per 1,000 instructions", "branch-misses", "instructions", 1000,
     2},
    {"frontend_stall_pct", "% frontend cycles idle", "stalled-cycles-frontend", "cycles", 100, 2},
    {"backend_stall_pct", "% backend cycles idle", "stalled-cycles-backend", "cycles", 100, 2},
    {"ghz", "GHz", "cycles", "task-clock", 1, 3},
};

const size_t metric_count = COUNT_OF(metrics);

const struct metric *metric_named(const char *name)
{
    for (size_t i = 0; i < metric_count; i++)
        if (text_equal(metrics[i].name, name))
            return &metrics[i];
    return NULL;
}

bool metric_event_is(const char *name, const char *generic)
{
    char plain[EVENT_NAME_SIZE];
    struct event_code code;
    text_copy_span(plain, sizeof plain, name, strcspn(name, ":"));
    if (!generic_lookup(plain, &code) || !generic_name(&code, plain, sizeof plain))
        return false;
    return text_equal(plain, generic) ||
           (text_equal(plain, "cpu-clock") && text_equal(generic, "task-clock"));
}

static unsigned levels_of(const char *name)
{
    const char *modifiers = name + strcspn(name, ":");
    unsigned levels = (strchr(modifiers, 'u') ? 1U : 0) | (strchr(modifiers, 'k') ? 2U : 0);
    return levels ? levels : 3;
}

bool metric_bind_at(const struct metric *metric, const char *const *names, size_t count,
                    size_t event, struct formula *formula)
{
    *formula = (struct formula){metric, event, ELAPSED_TIME};
    if (!metric_event_is(names[event], metric->numerator))
        return false;
    for (size_t i = 0; metric->denominator && i < count; i++) {
        if (levels_of(names[i]) == levels_of(names[event]) &&
            metric_event_is(names[i], metric->denominator)) {
            formula->denominator = i;
            return true;
        }
    }
    return !metric->denominator;
}

bool metric_bind(const struct metric *metric, const char *const *names, size_t count,
                 struct formula *formula)
{
    for (size_t event = 0; event < count; event++)
        if (metric_bind_at(metric, names, count, event, formula))
            return true;
    return false;
}

double formula_value(const struct formula *formula, const double *values, double elapsed_s)
{
    double divisor =
        formula->denominator == ELAPSED_TIME ? elapsed_s * 1e9 : values[formula->denominator];
    return divisor > 0 ? formula->metric->factor * values[formula->numerator] / divisor : NAN;
}
