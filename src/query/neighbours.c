#include "query/neighbours.h"

#include "query/frequent_ids.h"

/* A sum that takes each trace once. */
struct once {
    uint64_t period;
    const struct trace *last;
};

struct sums {
    struct once total, as_caller, as_callee;
    uint64_t self_period;
};

static inline void add_once(struct once *sum, const struct trace *trace, bool counts)
{
    if (counts && sum->last != trace)
        *sum = (struct once){sum->period + trace->amount.period, trace};
}

static void add_trace(struct sums *sums, struct frequent_ids *frequent, const struct trace *trace,
                      const uint32_t *frames, uint32_t centre)
{
    uint64_t met = 0;
    uint64_t callers = 0;
    uint64_t callees = 0;
    uint64_t period = trace->amount.period;
    sums[frames[trace->leaf]].self_period += period;
    frequent_ids_begin_stack(frequent);
    /* The command comes last, and is never the centre. */
    for (uint32_t inner = NO_ID, i = 0; i + 1 < trace->length; inner = frames[i++]) {
        struct sums *own = &sums[frames[i]];
        uint64_t bit = frequent_ids_bit(frequent, frames[i]);
        if (!bit) {
            add_once(&own->total, trace, true);
            add_once(&own->as_caller, trace, inner == centre);
            add_once(&own->as_callee, trace, frames[i + 1] == centre);
        }
        met |= bit;
        callers |= bit & -(uint64_t)(inner == centre);
        callees |= bit & -(uint64_t)(frames[i + 1] == centre);
    }
    while (met)
        sums[frequent_ids_take(frequent, &met)].total.period += period;
    while (callers)
        sums[frequent_ids_take(frequent, &callers)].as_caller.period += period;
    while (callees)
        sums[frequent_ids_take(frequent, &callees)].as_callee.period += period;
}

static int heaviest_first(const void *left, const void *right)
{
    const struct neighbour *one = left;
    const struct neighbour *other = right;
    return one->period != other->period ? COMPARE(other->period, one->period)
                                        : COMPARE(one->function, other->function);
}

static struct neighbour describe(const struct sums *sums, uint32_t function, uint64_t period)
{
    return (struct neighbour){function, period, sums[function].self_period,
                              sums[function].total.period};
}

void neighbours_find(const struct profile *profile, const struct traces *traces, uint32_t function,
                     struct neighbours *neighbours)
{
    size_t count = profile->names->functions.count;
    AUTO_FREE struct sums *sums = memory_zeroed(count, sizeof *sums);
    struct frequent_ids frequent = {0};
    ARRAY_EXTEND(frequent.bits, count);
    ARRAY_EACH(trace, traces->list)
        add_trace(sums, &frequent, trace, traces->frames.items + trace->first, function);
    ARRAY_FREE(frequent.bits);
    *neighbours =
        (struct neighbours){.centre = describe(sums, function, sums[function].total.period)};
    for (uint32_t id = 0; id < count; id++) {
        if (sums[id].as_caller.period)
            ARRAY_PUSH(neighbours->callers.list, describe(sums, id, sums[id].as_caller.period));
        if (sums[id].as_callee.period)
            ARRAY_PUSH(neighbours->callees.list, describe(sums, id, sums[id].as_callee.period));
    }
    ARRAY_SORT(neighbours->callers.list, heaviest_first);
    ARRAY_SORT(neighbours->callees.list, heaviest_first);
}

void neighbours_free(struct neighbours *neighbours)
{
    ARRAY_FREE(neighbours->callers.list);
    ARRAY_FREE(neighbours->callees.list);
}
