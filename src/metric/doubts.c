#include "metric/doubts.h"

#include "base/text.h"
#include "metric/topdown.h"

#define DOUBT_ADVICE "a counter is wrong, or had too few turns. `pmutop info --check` tries them"

/* Events that take turns are estimates, so each has some slack. */
static const struct {
    const char *metric;
    double most;
} ceilings[] = {
    {"ins_per_cycle", 16},      {"ghz", 10},
    {"cache_miss_pct", 105},    {"branch_miss_pct", 105},
    {"llc_load_miss_pct", 105}, {"frontend_stall_pct", 105},
    {"backend_stall_pct", 105}, {"branch_misses_per_1k_ins", 1050},
};

static void doubt_metric(const struct derived *derived, const struct bound_metric *bound,
                         struct notes *notes)
{
    const struct metric *metric = bound->metric;
    for (size_t i = 0; i < COUNT_OF(ceilings); i++) {
        if (!text_equal(metric->name, ceilings[i].metric))
            continue;
        double value = derived_value(derived, bound, derived->counts->totals);
        if (value > ceilings[i].most)
            notes_set(notes, metric->name, "%.*f%s%s cannot be true: " DOUBT_ADVICE,
                      metric->decimals, value, metric->label[0] == '%' ? "" : " ", metric->label);
    }
}

static double total_of(const struct counts *counts, const char *name)
{
    for (size_t i = 0; i < counts->events.count; i++)
        if (metric_event_is(counts->events.items[i].name, name))
            return counts->totals[i].value;
    return NAN;
}

/* From Ice Lake on, the shares are of their own sum, which would hide this. */
static double sum_of_slots_pct(const struct counts *counts)
{
    return 100 *
           (total_of(counts, "topdown-retiring") + total_of(counts, "topdown-bad-spec") +
            total_of(counts, "topdown-fe-bound") + total_of(counts, "topdown-be-bound")) /
           total_of(counts, "slots");
}

static void doubt_topdown(const struct derived *derived, bool ecores, struct notes *notes)
{
    struct topdown topdown;
    if (!derived_topdown(derived, derived->counts->totals, ecores, &topdown))
        return;
    double sum_pct = topdown_sum_pct(&topdown);
    if (topdown_sum_can_be(sum_pct) && !ecores)
        sum_pct = sum_of_slots_pct(derived->counts);
    if (!topdown_sum_can_be(sum_pct))
        notes_set(notes, ecores ? "E-cores' shares" : "shares",
                  "the %stop-down shares add up to %.0f%%, which cannot be true: " DOUBT_ADVICE,
                  ecores ? "E-cores' " : "", sum_pct);
}

void doubts_add(const struct counts *counts, struct notes *notes)
{
    CLEANUP(notes_free) struct notes doubts = {0};
    CLEANUP(derived_close) struct derived derived = {0};
    if (!counts->totals)
        return;
    derived_open(&derived, counts, (struct metric_choice){0});
    ARRAY_EACH(bound, derived.metrics)
        doubt_metric(&derived, bound, &doubts);
    doubt_topdown(&derived, false, &doubts);
    doubt_topdown(&derived, true, &doubts);
    notes_add_new(notes, &doubts);
}
