#include "unit.h"

#include "query/neighbours.h"
#include "support.h"

enum { FUNCTIONS = 300, TRACES = 2000, CENTRE = 3 };

/* Half of the frames are among a few functions, so there is recursion and some are seldom met. */
static void make_traces(struct traces *traces, uint64_t seed)
{
    for (size_t i = 0; i < TRACES; i++) {
        uint16_t length = (uint16_t)(1 + random_below(&seed, 40));
        ARRAY_PUSH(traces->list, (struct trace){(uint32_t)traces->frames.count,
                                                0,
                                                length + 1,
                                                0,
                                                {1, 1 + random_below(&seed, 1000)}});
        while (length--)
            ARRAY_PUSH(traces->frames,
                       (uint32_t)random_below(&seed, random_below(&seed, 2) ? 8 : FUNCTIONS));
        ARRAY_PUSH(traces->frames, FRAME_IS_COMMAND);
    }
}

/* Of the traces in which `outer` calls `inner`; NO_ID stands for any. */
static uint64_t period_with(const struct traces *traces, uint32_t inner, uint32_t outer)
{
    uint64_t period = 0;
    ARRAY_EACH(trace, traces->list) {
        const uint32_t *frames = traces->frames.items + trace->first;
        bool found = false;
        for (size_t i = 0; i + 1 < trace->length; i++)
            found |= frames[i] == inner && (outer == NO_ID || frames[i + 1] == outer);
        period += found ? trace->amount.period : 0;
    }
    return period;
}

static uint64_t listed(const struct neighbour_list *list, uint32_t function)
{
    ARRAY_EACH(neighbour, list->list) {
        if (neighbour->function == function)
            return neighbour->period;
    }
    return 0;
}

TEST(each_call_and_function_counts_once_in_a_stack)
{
    struct profile profile = {.names = &(struct names){.functions.count = FUNCTIONS}};
    CLEANUP(traces_free) struct traces traces = {0};
    CLEANUP(neighbours_free) struct neighbours found;
    make_traces(&traces, seed_for(0));
    neighbours_find(&profile, &traces, CENTRE, &found);
    for (uint32_t function = 0; function < FUNCTIONS; function++) {
        assert_int_equal(listed(&found.callers, function), period_with(&traces, CENTRE, function));
        assert_int_equal(listed(&found.callees, function), period_with(&traces, function, CENTRE));
    }
    ARRAY_EACH(caller, found.callers.list)
        assert_int_equal(caller->total_period, period_with(&traces, caller->function, NO_ID));
}

RUN(CASE(each_call_and_function_counts_once_in_a_stack))
