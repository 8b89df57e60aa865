#include "profile/neighbours.h"

/* A sum that takes each trace once. */
struct once {
    uint64_t period;
    const struct trace *last;
};

struct sums {
    struct once total, as_caller, as_callee;
    uint64_t self_period;
};

static inline void add_once(struct once *sum, const struct trace *trace)
{
    sum->period += sum->last == trace ? 0 : trace->amount.period;
    sum->last = trace;
}

static void add_trace(struct sums *sums, const struct trace *trace, const uint32_t *frames,
                      uint32_t centre)
{
    size_t length = trace->length - 1U; /* without the command */
    sums[frames[trace->leaf]].self_period += trace->amount.period;

    for (size_t i = 0; i < length; i++) {
        add_once(&sums[frames[i]].total, trace);
        if (frames[i] != centre)
            continue;
        if (i)
            add_once(&sums[frames[i - 1]].as_callee, trace);
        if (i + 1 < length)
            add_once(&sums[frames[i + 1]].as_caller, trace);
    }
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
    size_t count = profile->names.functions.count;
    AUTO_FREE struct sums *sums = memory_zeroed(count, sizeof *sums);
    ARRAY_EACH(trace, traces->list)
        add_trace(sums, trace, traces->frames.items + trace->first, function);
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
