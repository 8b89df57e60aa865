#include "unit.h"

#include "calls/allocators/bursts.h"

static const struct probe_spending nothing = {0};
static const struct probe_spending all_the_time = {100, NS_PER_MS};

static uint64_t ms_until_it_changes(struct bursts *bursts, struct probe_spending each_ms)
{
    uint64_t ms = 1;
    for (enum burst_phase before = bursts->phase;
         bursts_advance(bursts, NS_PER_MS, each_ms) == before;)
        ms++;
    return ms;
}

TEST(probes_that_are_slow_to_set_put_off_the_next_burst_and_leave_this_one_whole)
{
    struct bursts quick = bursts_begin();
    assert_int_equal(bursts_advance(&quick, 0, nothing), BURST_ALL);
    struct bursts slow = quick;
    slow.debt_ns = 20 * NS_PER_MS;
    for (enum burst_phase phase = BURST_ALL; phase != BURST_OFF; phase--) {
        assert_int_equal(slow.phase, phase);
        assert_int_equal(ms_until_it_changes(&slow, all_the_time),
                         ms_until_it_changes(&quick, all_the_time));
    }
    /* 20 ms are 2.5% of 800. */
    assert_in_range(ms_until_it_changes(&slow, nothing) - ms_until_it_changes(&quick, nothing), 799,
                    801);
}

TEST(each_burst_sees_several_blocks_where_one_hit_costs_all_its_credit_and_keeps_its_share)
{
    const uint64_t hit_ns = 10 * NS_PER_MS;
    struct bursts bursts = bursts_begin();
    assert_int_equal(bursts_advance(&bursts, 0, nothing), BURST_ALL);
    for (int burst = 0; burst < 3; burst++) {
        uint64_t hits[BURST_ALL + 1] = {0};
        while (bursts.phase != BURST_OFF) {
            hits[bursts.phase]++;
            bursts_advance(&bursts, hit_ns, (struct probe_spending){1, hit_ns});
        }
        assert_in_range(hits[BURST_ALL], 16, 18);
        assert_int_not_equal(hits[BURST_FREES], 0);
        uint64_t cost_ms = (hits[BURST_ALL] + hits[BURST_FREES]) * hit_ns / NS_PER_MS;
        /* 2.5% */
        assert_in_range(cost_ms + ms_until_it_changes(&bursts, nothing), 40 * cost_ms - 2,
                        40 * cost_ms + 2);
    }
}

TEST(a_burst_of_cheap_hits_is_no_longer_for_it)
{
    struct bursts bursts = bursts_begin();
    assert_int_equal(bursts_advance(&bursts, 0, nothing), BURST_ALL);
    assert_int_equal(ms_until_it_changes(&bursts, all_the_time), 7);
}

RUN(CASE(probes_that_are_slow_to_set_put_off_the_next_burst_and_leave_this_one_whole),
    CASE(each_burst_sees_several_blocks_where_one_hit_costs_all_its_credit_and_keeps_its_share),
    CASE(a_burst_of_cheap_hits_is_no_longer_for_it))
