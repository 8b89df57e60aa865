#include "unit.h"

#include "calls/allocators/bursts.h"

static uint64_t ms_until_it_changes(struct bursts *bursts, uint64_t cost_ns)
{
    uint64_t ms = 1;
    for (enum burst_phase before = bursts->phase;
         bursts_advance(bursts, NS_PER_MS, cost_ns) == before;)
        ms++;
    return ms;
}

TEST(probes_that_are_slow_to_set_put_off_the_next_burst_and_leave_this_one_whole)
{
    struct bursts quick = bursts_begin();
    assert_int_equal(bursts_advance(&quick, 0, 0), BURST_ALL);
    struct bursts slow = quick;
    slow.debt_ns = 20 * NS_PER_MS;
    for (enum burst_phase phase = BURST_ALL; phase != BURST_OFF; phase--) {
        assert_int_equal(slow.phase, phase);
        assert_int_equal(ms_until_it_changes(&slow, NS_PER_MS),
                         ms_until_it_changes(&quick, NS_PER_MS));
    }
    /* 20 ms are 2.5% of 800. */
    assert_in_range(ms_until_it_changes(&slow, 0) - ms_until_it_changes(&quick, 0), 799, 801);
}

RUN(CASE(probes_that_are_slow_to_set_put_off_the_next_burst_and_leave_this_one_whole))
